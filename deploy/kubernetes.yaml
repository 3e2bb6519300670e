# kubectl apply -f deploy/kubernetes.yaml
# Put nothing else in this namespace: whoever may make pods in it can read its secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: browser-sandbox-lab
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# The harness runs as this account, from outside the namespace. No sandbox is given its token.
apiVersion: v1
kind: ServiceAccount
metadata: {name: harness, namespace: browser-sandbox-lab}
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: harness, namespace: browser-sandbox-lab}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, watch, delete]}
  # Exec over a WebSocket needs get, and on newer clusters create as well.
  - {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
  # To say why a pod did not start.
  - {apiGroups: [""], resources: [events], verbs: [list]}
  # The lease that deletes a dead owner's pods.
  - {apiGroups: [batch], resources: [jobs], verbs: [create, patch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: harness, namespace: browser-sandbox-lab}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: harness}
subjects:
  - {kind: ServiceAccount, name: harness, namespace: browser-sandbox-lab}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all, namespace: browser-sandbox-lab}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# The witness is open to every pod here, so only a sandbox's own egress rule can keep it away.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: witness, namespace: browser-sandbox-lab}
spec:
  podSelector: {matchLabels: {browser-sandbox-lab/role: witness}}
  policyTypes: [Ingress]
  ingress:
    - from: [{podSelector: {}}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: control, namespace: browser-sandbox-lab}
spec:
  podSelector: {matchLabels: {browser-sandbox-lab/role: control}}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {browser-sandbox-lab/role: witness}}}]
---
# Each harness needs warm + concurrency pods, and three more while it proves that egress is closed.
apiVersion: v1
kind: ResourceQuota
metadata: {name: sandboxes, namespace: browser-sandbox-lab}
spec:
  hard:
    pods: "20"
    limits.cpu: "20"
    limits.memory: 20Gi
    count/jobs.batch: "100"
