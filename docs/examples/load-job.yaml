# Four pods share one load. Set the image, the URL and the start time; if you
# change completions, change parallelism and the N of --shard with it.
apiVersion: batch/v1
kind: Job
metadata:
  name: ratelab-load
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0 # a second try would miss the start; the other shards go on
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: load
        image: ratelab:latest
        command: [/ratelab, load, /scenario/traffic.yaml]
        args:
        - --url=http://gateway.example/v1/chat/completions
        - "--header=Authorization: Bearer {{env.API_KEY}}"
        - --shard=$(JOB_COMPLETION_INDEX)/4
        - --start-at=2030-01-01T12:00:00Z
        - --decisions=/traces/shard-$(JOB_COMPLETION_INDEX).csv
        env:
        - name: API_KEY
          valueFrom:
            secretKeyRef: {name: ratelab-load, key: api-key}
        resources:
          requests: {cpu: "1", memory: 512Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: scenario, mountPath: /scenario}
        - {name: traces, mountPath: /traces}
      volumes:
      - name: scenario
        configMap: {name: ratelab-load}
      - name: traces
        persistentVolumeClaim: {claimName: ratelab-traces} # ReadWriteMany
