apiVersion: aggregated.watchcheck.test/v1
kind: Widget
data:
  colour: blue
