apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: x
spec:
  replicas: 1
  serviceName: x
  selector: { matchLabels: { app: x } }
  template:
    metadata:
      labels: { app: x }
    spec:
      containers: [{ name: main, image: "example.com/app:1" }]
