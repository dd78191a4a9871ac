# For train.py: the usual forms of Kyverno's policies. Most pass the benchmark's requests, and a few fail or do not match.
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: sandboxed}
spec:
  rules:
    - name: sandboxed
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: Keep containers off the host.
        pattern:
          spec:
            =(hostNetwork): false
            =(volumes): [{X(hostPath): "null"}]
            =(initContainers): [{=(securityContext): {=(privileged): false}}]
            containers: [{image: "*.example.com/* & !*:latest", =(securityContext): {=(privileged): "false"}}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: not-root}
spec:
  rules:
    - name: not-root
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: Run as a user other than root.
        anyPattern:
          - spec: {containers: [{securityContext: {runAsUser: ">0"}}]}
          - spec: {securityContext: {runAsUser: ">0"}, containers: [{(name): "*", resources: {limits: {memory: "<=2Gi"}}}]}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: costed}
spec:
  rules:
    - name: costed
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        message: "{{ request.object.metadata.name }} needs the label cost-centre."
        pattern: {metadata: {labels: {cost-centre: "?*"}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-added-capabilities}
spec:
  rules:
    - name: no-added-capabilities
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions: {all: [{key: "{{ request.operation || 'BACKGROUND' }}", operator: NotEquals, value: DELETE}]}
      validate:
        message: Drop every capability.
        foreach:
          - list: request.object.spec.[initContainers, containers][]
            deny:
              conditions:
                any:
                  - {key: ALL, operator: AnyNotIn, value: "{{ element.securityContext.capabilities.drop[].to_upper(@) || `[]` }}"}
                  - {key: "{{ element.securityContext.capabilities.add[] || `[]` | length(@) }}", operator: GreaterThan, value: 0}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: one-registry}
spec:
  rules:
    - name: one-registry
      match: {any: [{resources: {kinds: [Pod]}}]}
      context:
        - {name: scratch, variable: {jmesPath: "request.object.spec.volumes[?contains(keys(@), 'emptyDir')].name", default: []}}
      validate:
        message: Use registry.example.com.
        deny:
          conditions:
            all:
              - {key: "{{ images.containers.*.registry }}", operator: AnyNotIn, value: [registry.example.com]}
              - {key: "{{ length(scratch) }}", operator: Equals, value: 1}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: baseline}
spec:
  rules:
    - name: baseline
      match: {any: [{resources: {kinds: [Pod]}}]}
      validate:
        podSecurity: {level: baseline, version: latest}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: internal-services}
spec:
  rules:
    - name: internal-services
      match: {any: [{resources: {kinds: [Service]}}]}
      validate:
        pattern: {spec: {type: "!LoadBalancer"}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: classed-ingresses}
spec:
  rules:
    - name: classed-ingresses
      match: {any: [{resources: {kinds: [networking.k8s.io/v1/Ingress]}}]}
      validate:
        pattern: {spec: {ingressClassName: "?*"}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: probed}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  variables:
    - {name: containers, expression: "object.spec.containers + object.spec.?initContainers.orValue([])"}
  validations:
    - expression: variables.containers.all(c, has(c.readinessProbe) && c.?securityContext.?privileged.orValue(false) == false)
    - expression: object.spec.?volumes.orValue([]).filter(v, has(v.hostPath)).map(v, v.name).size() == 0
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: prioritised}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
  validations:
    - expression: object.spec.?priorityClassName.orValue('') in ['normal', 'urgent']
      messageExpression: "'give ' + object.metadata.name + ' a priority class'"
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: small-maps}
spec:
  validationActions: [Audit]
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}
  validations:
    - expression: size(object.?data.orValue({})) < 100
