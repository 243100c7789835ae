# Many zones over several Pods. On AWS, build on ../aws instead.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: egf
resources: [../s3]
components: [../../components/many-zones]
configMapGenerator:
  - name: egf-common
    behavior: merge
    literals:
      - EGF_ZONE=DE-LU,FR,NL,BE,AT,CH,PL,CZ,DK1
