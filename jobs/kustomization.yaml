# The settings in this folder as ConfigMaps, for k8s/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - {name: egf-common, envs: [common.env]}
  - {name: egf-morning, envs: [morning.env]}
  - {name: egf-evening, envs: [evening.env]}
  - {name: egf-retrain, envs: [retrain.env]}
