# Looks at shop, and approves in their own name. A ReleasePolicy says whose approval counts.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: approvers-view, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: approvers }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: { name: approvers-sluice-approver }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-approver }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: approvers }]
