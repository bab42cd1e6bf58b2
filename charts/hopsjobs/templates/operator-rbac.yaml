{{- define "hopsjobs.operatorRules" -}}
# `override` is for the runs of Schedules, and for child runs, which may have `env` and `args`.
- apiGroups: [hopsjobs.io]
  resources: [jobs]
  verbs: [get, list, watch, override]
- apiGroups: [hopsjobs.io]
  resources: [schedules]
  verbs: [get, list, watch, patch]
- apiGroups: [hopsjobs.io]
  resources: [pools]
  verbs: [get, list, watch]
- apiGroups: [hopsjobs.io]
  resources: [ondemandruns]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [hopsjobs.io]
  resources: [jobs/status, schedules/status, ondemandruns/status, pools/status]
  verbs: [patch, update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, create, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, create, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [get, list, create, patch, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, create, patch, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [list, create]
{{- if .Values.archive.url }}
# A namespace's UID names its folder in the archive. In a Role, this covers only the Role's own namespace.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get]
{{- end }}
{{- end }}
{{- $name := include "hopsjobs.fullname" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hopsjobs.labels" . | nindent 4 }}
  {{- with .Values.archive.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- include "hopsjobs.grant" (dict "root" . "account" $name "rules" (include "hopsjobs.operatorRules" .)) }}
{{- include "hopsjobs.grantLease" (dict "root" . "account" $name) }}
{{- /* What a deleted run has left to deliver is saved in the operator's namespace, which it may not serve. */}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-deleted-runs
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hopsjobs.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}-deleted-runs
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hopsjobs.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-deleted-runs}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }}}
