# For train.py: the usual idioms of Gatekeeper's Rego. Most pass the benchmark's requests, and a few fail or do not match.
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: hardened}
spec:
  crd: {spec: {names: {kind: Hardened}, validation: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package hardened

        spec = input.review.object.spec { input.review.kind.kind == "Pod" }
        spec = input.review.object.spec.template.spec { input.review.kind.kind != "Pod" }

        workers[each] { each := spec.containers[_] }
        workers[each] { each := spec.initContainers[_] }

        trusted(worker) {
          pattern := object.get(object.get(input, "parameters", {}), "trusted", [])[_]
          startswith(worker.image, trim_suffix(pattern, "*"))
        }

        violation[{"msg": msg, "details": {"setting": name}}] {
          worker := workers[_]
          not trusted(worker)
          wanted := input.parameters.settings[name]
          object.get(worker.securityContext, name, false) != wanted
          msg := sprintf("set %v to %v in the container <%v>", [name, wanted, worker.name])
        }

        violation[{"msg": msg}] {
          worker := workers[_]
          kept := {"all"} - {lower(name) | name := worker.securityContext.capabilities.drop[_]}
          count(kept) > 0
          msg := sprintf("drop %v in the container <%v>", [kept, worker.name])
        }

        violation[{"msg": msg}] {
          sorts := {sort | spec.volumes[_][sort]; sort != "name"}
          refused := sorts - {sort | sort := input.parameters.volumes[_]}
          count(refused) > 0
          msg := sprintf("use none of %v, as in %v", [refused, spec.volumes[0]])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Hardened
metadata: {name: hardened}
spec:
  match: {kinds: [{apiGroups: ["", apps], kinds: [Pod, Deployment]}]}
  parameters: {trusted: [infra.example.com/*], settings: {privileged: false, readOnlyRootFilesystem: true}, volumes: [emptyDir, secret]}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: sized}
spec:
  crd: {spec: {names: {kind: Sized}, validation: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package sized

        factors := {"Ki": 1024, "Mi": 1048576, "Gi": 1073741824}

        bytes(amount) = amount { is_number(amount) }
        bytes(amount) = to_number(amount) { is_string(amount); regex.match("^[0-9]+$", amount) }
        bytes(amount) = total {
          is_string(amount)
          unit := substring(amount, count(amount) - 2, -1)
          total := to_number(replace(amount, unit, "")) * factors[unit]
        }

        violation[{"msg": msg}] {
          worker := input.review.object.spec[["containers", "initContainers"][_]][_]
          bytes(worker.resources.limits.memory) / bytes(worker.resources.requests.memory) > input.parameters.ratio
          msg := sprintf("the memory limit of <%v> is over %v times its request", [worker.name, input.parameters.ratio])
        }

        violation[{"msg": msg}] {
          worker := input.review.object.spec.containers[_]
          not any([ok | tag := input.parameters.tags[_]; ok := endswith(worker.image, concat(":", ["", tag]))])
          not contains(split(worker.image, ":")[1], ".")
          msg := sprintf("give <%v> a version", [worker.name])
        }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Sized
metadata: {name: sized}
spec:
  match: {kinds: [{apiGroups: ["", apps], kinds: [Pod]}]}
  parameters: {ratio: 1, tags: [stable]}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: internal}
spec:
  crd: {spec: {names: {kind: Internal}, validation: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package internal

        violation[{"msg": "use an Ingress"}] { input.review.object.spec.type == "LoadBalancer" }
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Internal
metadata: {name: internal}
spec:
  match: {kinds: [{apiGroups: ["", apps], kinds: [Service]}]}
  parameters: {}
