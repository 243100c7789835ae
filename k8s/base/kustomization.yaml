# Not for applying on its own: an overlay adds the ConfigMap egf-store, which says where the store is.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: egf
resources:
  - namespace.yaml
  - ../../jobs
  - scheduled.yaml
  - on-demand.yaml
labels:
  - pairs: {app.kubernetes.io/name: egf-batch}
    includeTemplates: true
patches:
  - path: every-job.yaml
    target: {kind: CronJob}
