{{- with .Values.sentinel.persistence }}
{{- if and $.Values.sentinel.enabled .enabled (not .existingClaim) }}
apiVersion: v1
kind: PersistentVolumeClaim
{{ include "trimtab.metadata" (dict "root" $ "component" "sentinel" "annotations" (dict "helm.sh/resource-policy" "keep")) }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ .size }}}
{{- end }}
{{- end }}
