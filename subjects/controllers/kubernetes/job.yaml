apiVersion: batch/v1
kind: Job
metadata:
  name: x
spec:
  template:
    metadata:
      labels: { app: x }
    spec:
      restartPolicy: Never
      containers: [{ name: main, image: "example.com/app:1" }]
