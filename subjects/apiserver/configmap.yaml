apiVersion: v1
kind: ConfigMap
metadata:
  name: probe
data:
  colour: green
