{{- /*
Pods carry a finalizer until their result is stored, and runs while they have something to deliver. With the operator
gone, it would hold them, and their namespaces, for ever, so this hook drops it. It runs after the delete, and first takes the Lease: an
operator that still ran could take a released, vanished pod for one that it never made.
*/}}
{{- $name := printf "%s-uninstall" (include "hopsjobs.fullname" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $rules := `- {apiGroups: [""], resources: [pods], verbs: [get, list, patch]}
- {apiGroups: [hopsjobs.io], resources: [ondemandruns], verbs: [get, list, patch]}` }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hopsjobs.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
{{- include "hopsjobs.grant" (dict "root" . "account" $name "rules" $rules "annotations" $hook) }}
{{- include "hopsjobs.grantLease" (dict "root" . "account" $name "annotations" $hook) }}
{{- /* The release's own policies are gone by now, and the namespace may deny all traffic by default. */}}
{{- include "hopsjobs.networkPolicy" (dict "root" . "name" $name "component" "uninstall" "annotations" $hook) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hopsjobs.labels" . | nindent 4 }}
  annotations: {{- toYaml $hook | nindent 4 }}
data:
  config.yaml: | {{- include "hopsjobs.config" . | nindent 4 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "hopsjobs.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 240
  template:
    metadata:
      {{- $selector := include "hopsjobs.selector" (list . "uninstall") | fromYaml }}
      labels: {{ merge $selector .Values.uninstall.podLabels .Values.podLabels | toJson }}
      annotations: {{ merge (dict) .Values.uninstall.podAnnotations .Values.podAnnotations | toJson }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "hopsjobs.podSettings" . | nindent 6 }}
      containers:
        - name: release-pods
          {{- include "hopsjobs.containerSettings" . | nindent 10 }}
          args: [release-pods, --config, /etc/hopsjobs/config.yaml]
          resources: {{ toJson .Values.resources }}
          {{- with .Values.extraEnv }}
          env: {{ toJson . }}
          {{- end }}
          volumeMounts:
            - {name: config, mountPath: /etc/hopsjobs, readOnly: true}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
