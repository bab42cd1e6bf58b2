# List this folder under `components` in the kustomization that installs Argo CD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: argocd-cm
    behavior: merge
    options: {disableNameSuffixHash: true}
    files:
      - resource.customizations.health.hopsjobs.io_Job=health.lua
      - resource.customizations.health.hopsjobs.io_Schedule=health.lua
      - resource.customizations.health.hopsjobs.io_OnDemandRun=health.lua
      - resource.customizations.health.hopsjobs.io_Pool=health.lua
