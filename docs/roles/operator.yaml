# Sets policies, freezes and thaws, and can step any release while the functions are down.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: operators-sluice-operator }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-operator }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: operators }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: operators-sluice-policy-editor }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-policy-editor }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: operators }]
