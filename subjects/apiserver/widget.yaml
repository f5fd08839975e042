apiVersion: watchcheck.test/v1
kind: Widget
metadata:
  name: probe
spec:
  colour: green
