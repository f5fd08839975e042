apiVersion: example.com/v1
kind: App
metadata:
  name: x
spec:
  content: two
