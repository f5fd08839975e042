apiVersion: apps/v1
kind: Deployment
metadata:
  name: x
spec:
  replicas: 1
  selector: { matchLabels: { app: x } }
  template:
    metadata:
      labels: { app: x }
    spec:
      containers: [{ name: main, image: "example.com/app:1" }]
