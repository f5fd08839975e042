# One search in eight shards, as an Indexed Job. docs/guides/long-runs.md explains it.
# Replace the image with one that has `watchcheck` and `sh` on its PATH.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: watchcheck-reports
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 1Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: watchcheck-search
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  backoffLimitPerIndex: 2
  # A pod is replaced only once it has ended, since its successor writes to the same folder.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # An eviction uses up no attempt.
      - action: Ignore
        onPodConditions: [{ type: DisruptionTarget, status: "True" }]
      # Bad usage would be the same again.
      - action: FailJob
        onExitCodes: { operator: In, values: [2] }
  template:
    spec:
      restartPolicy: Never
      # Time to shrink and save what has been found.
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      containers:
        - name: watchcheck
          image: registry.example.com/watchcheck:latest
          command: [sh, -c]
          # Indices count from 0 and shards from 1. A finding (1) is a result and is not retried.
          # A shard that was stopped early (3) is. Only the shell gets SIGTERM, so it passes it on.
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              trap 'kill "$!"; wait; exit 3' TERM
              watchcheck explore --objects 3 --writes 2 --faults 2 \
                --shard "$shard/8" --jobs 2 --out "/reports/shard-$shard" &
              wait "$!"
              code=$?
              [ "$code" -eq 1 ] || exit "$code"
          resources:
            requests: { cpu: "2", memory: 1Gi }
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: reports, mountPath: /reports }
      volumes:
        - name: reports
          persistentVolumeClaim: { claimName: watchcheck-reports }
