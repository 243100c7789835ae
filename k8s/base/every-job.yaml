# What all CronJobs have in common.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: any
spec:
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 14400 # a late start is safe: --scheduled knows which day it is for
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 5
  jobTemplate:
    spec:
      ttlSecondsAfterFinished: 1209600 # also for Jobs made by hand, which the history limits do not count
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: egf-batch
          enableServiceLinks: false # a Service named egf-… would add EGF_* variables
          terminationGracePeriodSeconds: 10
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: egf-batch
              terminationMessagePolicy: FallbackToLogsOnError
              env:
                - name: ENTSOE_API_KEY # German zones can do without
                  valueFrom:
                    secretKeyRef: {name: egf-entsoe, key: ENTSOE_API_KEY, optional: true}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: tmp, mountPath: /tmp}
          volumes:
            - name: tmp
              emptyDir: {sizeLimit: 256Mi}
