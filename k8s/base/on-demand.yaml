# Long work on one zone, one year to a Pod: `completions` years from FIRST_YEAR on. These CronJobs never fire, and are
# patterns for `kubectl -n egf create job NAME --from=cronjob/egf-backfill`.
apiVersion: v1
kind: List
items:
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: egf-backfill
    spec:
      suspend: true
      schedule: "@yearly"
      jobTemplate:
        spec:
          completionMode: Indexed
          completions: 6
          parallelism: 2 # all Pods share the token's limit of requests
          activeDeadlineSeconds: 21600
          backoffLimitPerIndex: 6 # a fetch resumes where it stopped
          podFailurePolicy: &spare-the-other-years
            rules:
              - action: Ignore
                onPodConditions: [{type: DisruptionTarget}]
              - action: FailIndex
                onExitCodes: {operator: In, values: [1, 2]}
          template:
            spec:
              containers:
                - name: egf-batch
                  image: egf-batch
                  command: [sh, -ec]
                  args:
                    - |
                      year=`expr "$FIRST_YEAR" + "$JOB_COMPLETION_INDEX"`
                      exec egf-batch fetch --from "$year-01-01" --to "$year-12-31"
                  env: [{name: FIRST_YEAR, value: "2019"}, {name: EGF_ZONE, value: DE-LU}]
                  envFrom: &settings
                    - configMapRef: {name: egf-common}
                    - configMapRef: {name: egf-store}
                  resources:
                    requests: {cpu: 500m, memory: 512Mi}
                    limits: {cpu: "2", memory: 1Gi}
  - apiVersion: batch/v1
    kind: CronJob
    metadata:
      name: egf-backtest
    spec:
      suspend: true
      schedule: "@yearly"
      jobTemplate:
        spec:
          completionMode: Indexed
          completions: 3
          parallelism: 3
          activeDeadlineSeconds: 21600
          backoffLimitPerIndex: 2
          podFailurePolicy: *spare-the-other-years
          template:
            spec:
              containers:
                - name: egf-batch
                  image: egf-batch-train
                  command: [sh, -ec]
                  args: # each year gets models that have not seen it and are not stored; its scores go to the Pod's log
                    - |
                      year=`expr "$FIRST_YEAR" + "$JOB_COMPLETION_INDEX"`
                      exec egf-batch backtest --from "$year-01-01" --to "$year-12-31" --refit-every 366 --json
                  env: [{name: FIRST_YEAR, value: "2022"}, {name: EGF_ZONE, value: DE-LU}]
                  envFrom: *settings
                  resources:
                    requests: {cpu: "2", memory: 2Gi}
                    limits: {cpu: "2", memory: 4Gi}
