# Its stand-in makes a claim that it owns, which is the collector's to delete.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: x
spec:
  serviceName: x
  selector: { matchLabels: { app: x } }
  persistentVolumeClaimRetentionPolicy: { whenDeleted: Delete }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }
  template:
    metadata:
      labels: { app: x }
    spec:
      containers: [{ name: main, image: "example.com/app:1" }]
