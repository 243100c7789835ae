# Spreads the zones of EGF_ZONE over Pods: Pod i takes every Nth zone from number i on. A Pod that fails for good leaves
# the others running, and one that is tried again skips the forecasts that it has already published.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: CronJob, name: "egf-(morning|evening|retrain)"}
    # The number of Pods stands in the first three values.
    patch: |
      - {op: add, path: /spec/jobTemplate/spec/completions, value: 3}
      - {op: add, path: /spec/jobTemplate/spec/parallelism, value: 3}
      - {op: add, path: /spec/jobTemplate/spec/template/spec/containers/0/args/-, value: "--shard=$(JOB_COMPLETION_INDEX)/3"}
      - {op: add, path: /spec/jobTemplate/spec/completionMode, value: Indexed}
      - {op: move, from: /spec/jobTemplate/spec/backoffLimit, path: /spec/jobTemplate/spec/backoffLimitPerIndex}
      - {op: replace, path: /spec/jobTemplate/spec/podFailurePolicy/rules/1/action, value: FailIndex}
