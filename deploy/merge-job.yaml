# Joins the shards of search-job.yaml once that is complete. It fails if the verdict is not a pass.
apiVersion: batch/v1
kind: Job
metadata:
  name: watchcheck-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: watchcheck
          image: registry.example.com/watchcheck:latest
          command: [sh, -c, "watchcheck merge /reports/shard-* --out /reports/merged"]
          volumeMounts:
            - { name: reports, mountPath: /reports }
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: watchcheck-reports }
