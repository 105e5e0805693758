# Writes and steers Rollouts in shop. The functions move the pods and the traffic.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: shop-developers-view, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop-developers }]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: { name: shop-developers-sluice-edit, namespace: shop }
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: sluice-edit }
subjects: [{ apiGroup: rbac.authorization.k8s.io, kind: Group, name: shop-developers }]
