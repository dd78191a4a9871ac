# For train.py: an application as Helm prints one, with each style of scalar.
---
# Source: ledger/templates/access.yaml
apiVersion: v1
kind: ServiceAccount
automountServiceAccountToken: true
metadata:
  name: ledger
  namespace: bank
  labels:
    helm.sh/chart: ledger-2.4.1
    app.kubernetes.io/name: ledger
    app.kubernetes.io/version: "2.4.1"
    app.kubernetes.io/managed-by: Helm
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ledger
  labels: {app.kubernetes.io/name: ledger}
rules:
  - apiGroups: [""]
    resources: ["configmaps", "endpoints", "pods"]
    verbs: [get, list, watch]

  - apiGroups:
    - apps
    resources:
    - deployments
    verbs:
    - 'get'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: ledger
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: ledger
subjects:
  - kind: ServiceAccount
    name: ledger
    namespace: bank
---
apiVersion: v1
kind: Secret
metadata:
  name: ledger
  namespace: bank
type: Opaque
data:
  dsn: "bm90IGEgcmVhbCBvbmU="
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: ledger
  namespace: bank
  annotations:
    example.com/purpose: Says how often the books are closed, and which accounts are
      left open until an auditor has seen them.
    example.com/advice: 'If it''s changed: restart the Pods,
      one at a time.'
    example.com/contact: "The \"books\" team\n"
data:
  ledger.yaml: |
    closing:
      every: 24h

      keepOpen: [suspense, rounding]
    log: info
  banner: >-
    Amounts are in euros (€),
    and are rounded to cents.
---
apiVersion: v1
kind: Service
metadata:
  name: ledger
  namespace: bank
  labels:
    app.kubernetes.io/name: ledger
spec:
  type: ClusterIP
  ports:
    - name: http
      port: 80
      targetPort: http
      protocol: TCP
  selector:
    app.kubernetes.io/name: ledger
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: ledger
  namespace: bank
  labels:
    app.kubernetes.io/name: ledger
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: ledger
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ledger
    spec:
      serviceAccountName: ledger
      securityContext:
        {}
      containers:
        - name: ledger
          image: "registry.example.com/bank/ledger:2.4.1"
          args:
            - "--config=/etc/ledger/ledger.yaml"
            - --listen=:8080
          env:
            - name: DSN
              valueFrom:
                secretKeyRef: {name: ledger, key: dsn}
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources: {}
          volumeMounts:
            - name: config
              mountPath: /etc/ledger
      nodeSelector:
        kubernetes.io/os: linux
      volumes:
        - name: config
          configMap:
            name: ledger
