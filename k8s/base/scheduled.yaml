# The settings come from jobs/*.env, and a test holds each schedule to the times given there.
# docs/deployment.md has the measurements behind the requests.
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: egf-morning
    spec:
      schedule: "0 11,13 * * *"
      jobTemplate:
        spec:
          activeDeadlineSeconds: 5400 # ends before the next catch-up
          backoffLimit: 6
          podFailurePolicy: &retry-passing-faults
            rules:
              - action: Ignore # an eviction is not the job's fault
                onPodConditions: [{type: DisruptionTarget}]
              - action: FailJob # a bug, or wrong settings or input
                onExitCodes: {operator: In, values: [1, 2]}
              - action: Count
                onExitCodes: {operator: In, values: [75]}
          template:
            spec:
              containers:
                - name: egf-batch
                  image: egf-batch
                  command: [egf-batch]
                  args: [forecast, --scheduled]
                  envFrom:
                    - configMapRef: {name: egf-common}
                    - configMapRef: {name: egf-morning}
                    - configMapRef: {name: egf-store}
                  resources: &forecasting
                    requests: {cpu: 500m, memory: 512Mi}
                    limits: {cpu: "2", memory: 1Gi}
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: egf-evening
    spec:
      schedule: "30 18,20,22 * * *"
      jobTemplate:
        spec:
          activeDeadlineSeconds: 5400
          backoffLimit: 6
          podFailurePolicy: *retry-passing-faults
          template:
            spec:
              containers:
                - name: egf-batch
                  image: egf-batch
                  command: [egf-batch]
                  args: [forecast, --scheduled]
                  envFrom:
                    - configMapRef: {name: egf-common}
                    - configMapRef: {name: egf-evening}
                    - configMapRef: {name: egf-store}
                  resources: *forecasting
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: egf-retrain
    spec:
      schedule: "0 4 * * 0"
      jobTemplate:
        spec:
          activeDeadlineSeconds: 21600
          backoffLimit: 3
          podFailurePolicy: *retry-passing-faults
          template:
            spec:
              containers:
                - name: egf-batch
                  image: egf-batch-train
                  command: [egf-batch]
                  args: [train]
                  envFrom:
                    - configMapRef: {name: egf-common}
                    - configMapRef: {name: egf-retrain}
                    - configMapRef: {name: egf-store}
                  resources:
                    requests: {cpu: "2", memory: 2Gi}
                    limits: {cpu: "2", memory: 4Gi}
