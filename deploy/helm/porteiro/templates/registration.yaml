apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: porteiro
  labels: {app.kubernetes.io/name: porteiro}
  {{- if .Values.certManager }}
  annotations: {cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/porteiro}
  {{- end }}
webhooks:
  - name: validate.porteiro.dev
    rules:
      - apiGroups: ["*"]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: ["*", "*/scale", pods/ephemeralcontainers, pods/resize]
      {{- with .Values.validatingRules }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    {{- include "porteiro.webhook" (dict "root" . "path" "/validate") }}
  {{- with .Values.convertedRules }}
  {{- /* The API server converts only for a webhook that does not match the version that was sent. */}}
  {{- $names := list }}
  {{- range $rule := . }}
  {{- range $resource := $rule.resources }}
  {{- $groups := $rule.apiGroups }}
  {{- if and (eq $resource "events") (or (has "" $groups) (has "events.k8s.io" $groups)) }}
  {{- $groups = list "" "events.k8s.io" }}
  {{- end }}
  {{- range $groups }}{{ $names = append $names (printf "%s.%s" $resource .) }}{{ end }}
  {{- end }}
  {{- end }}
      - name: not-converted
        expression: >-
          (has(request.subResource) && request.subResource != '') ||
          !((request.resource.resource + '.' + request.resource.group) in {{ $names | uniq | sortAlpha | toJson }})
  - name: validate-converted.porteiro.dev
    rules:
      {{- toYaml . | nindent 6 }}
    {{- include "porteiro.webhook" (dict "root" $ "path" "/validate") }}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: porteiro
  labels: {app.kubernetes.io/name: porteiro}
  {{- if .Values.certManager }}
  annotations: {cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/porteiro}
  {{- end }}
webhooks:
  - name: mutate.porteiro.dev
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [porteiro.dev]
        apiVersions: [v1alpha1]
        operations: [CREATE, UPDATE]
        resources: [veleroinstances]
      {{- with .Values.mutatingRules }}
      {{- toYaml . | nindent 6 }}
      {{- end }}
    {{- include "porteiro.webhook" (dict "root" . "path" "/mutate") }}
