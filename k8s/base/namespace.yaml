apiVersion: v1
kind: Namespace
metadata:
  name: egf
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# It has no rights in the cluster. A cloud role is tied to it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: egf-batch
automountServiceAccountToken: false
