# Any S3 endpoint that honours conditional writes. Fill in the registry, store and endpoint, and make the Secret:
#   kubectl -n egf create secret generic egf-s3 --from-env-file=FILE    # AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: egf
resources: [../../base]
images:
  - {name: egf-batch, newName: registry.example.com/egf-batch, newTag: 0.1.0}
  - {name: egf-batch-train, newName: registry.example.com/egf-batch-train, newTag: 0.1.0}
configMapGenerator:
  - name: egf-store
    literals:
      - EGF_STORE=s3://egf/store
      - AWS_ENDPOINT_URL=https://s3.example.com
      - AWS_DEFAULT_REGION=us-east-1
      - AWS_EC2_METADATA_DISABLED=true
patches:
  - target: {kind: CronJob}
    patch: |
      - op: add
        path: /spec/jobTemplate/spec/template/spec/containers/0/envFrom/-
        value: {secretRef: {name: egf-s3}}
