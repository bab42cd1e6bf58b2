nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: hopsjobs.io, kind: OnDemandRun, path: spec/payloadFrom/configMap/name}
      - {group: hopsjobs.io, kind: Schedule, path: spec/run/payloadFrom/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/python/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/python/code/configMap}
      - {group: hopsjobs.io, kind: Job, path: spec/notebook/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/spark/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/python/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/python/code/configMap}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/notebook/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/spark/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/volumes/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/volumes/projected/sources/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/containers/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/initContainers/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/volumes/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/volumes/projected/sources/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/containers/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/initContainers/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/volumes/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/volumes/projected/sources/configMap/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/containers/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/containers/envFrom/configMapRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/initContainers/env/valueFrom/configMapKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/initContainers/envFrom/configMapRef/name}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: hopsjobs.io, kind: Job, path: spec/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/imagePullSecrets/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/volumes/secret/secretName}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/volumes/projected/sources/secret/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/containers/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/initContainers/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/imagePullSecrets/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/volumes/secret/secretName}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/volumes/projected/sources/secret/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/containers/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/initContainers/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/imagePullSecrets/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/volumes/secret/secretName}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/volumes/projected/sources/secret/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/containers/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/containers/envFrom/secretRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/initContainers/env/valueFrom/secretKeyRef/name}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/initContainers/envFrom/secretRef/name}
  - kind: ServiceAccount
    version: v1
    fieldSpecs:
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/serviceAccountName}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/serviceAccountName}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/serviceAccountName}
  - kind: PersistentVolumeClaim
    version: v1
    fieldSpecs:
      - {group: hopsjobs.io, kind: Job, path: spec/podTemplate/spec/volumes/persistentVolumeClaim/claimName}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/podTemplate/spec/volumes/persistentVolumeClaim/claimName}
      - {group: hopsjobs.io, kind: Job, path: spec/computes/podTemplate/spec/volumes/persistentVolumeClaim/claimName}
  - kind: Job
    group: hopsjobs.io
    fieldSpecs:
      - {group: hopsjobs.io, kind: OnDemandRun, path: spec/jobName}
      - {group: hopsjobs.io, kind: Schedule, path: spec/jobName}
      - {group: hopsjobs.io, kind: Job, path: spec/triggers/jobName}
      - {group: hopsjobs.io, kind: Job, path: spec/runJob/jobName}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/runJob/jobName}
  - kind: Schedule
    group: hopsjobs.io
    fieldSpecs:
      - {group: hopsjobs.io, kind: OnDemandRun, path: spec/backfill/scheduleName}
      - {group: hopsjobs.io, kind: Schedule, path: spec/waitFor/scheduleName}
  - kind: OnDemandRun
    group: hopsjobs.io
    fieldSpecs:
      - {group: hopsjobs.io, kind: OnDemandRun, path: spec/repairOf}
  - kind: Pool
    group: hopsjobs.io
    fieldSpecs:
      - {group: hopsjobs.io, kind: Job, path: spec/pools}
      - {group: hopsjobs.io, kind: Job, path: spec/tasks/pools}
images:
  - {group: hopsjobs.io, kind: Job, path: spec/image}
  - {group: hopsjobs.io, kind: Job, path: spec/tasks/image}
  - {group: hopsjobs.io, kind: Job, path: spec/computes/image}
