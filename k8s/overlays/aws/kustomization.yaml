# AWS with a role for the ServiceAccount (IRSA) and no static keys. Fill in the registry, bucket, region and role.
# bucket-policy.json gives that role all that it needs.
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
      - EGF_STORE=s3://your-bucket/egf
      - AWS_DEFAULT_REGION=eu-central-1
      - AWS_EC2_METADATA_DISABLED=true # never fall back on the node's role
patches:
  - patch: |
      apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: egf-batch
        namespace: egf
        annotations:
          eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/egf-batch
