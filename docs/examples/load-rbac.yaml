# All that `ratelab load` needs on a cluster. Bind it for the test, and unbind it afterwards.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: ratelab-load
rules:
- apiGroups: [""]
  resources: [namespaces]
  verbs: [create, list, patch, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [roles, rolebindings]
  verbs: [create, deletecollection]
- apiGroups: [""]
  resources: [events]
  verbs: [create, deletecollection]
- apiGroups: [""]
  resources: [users]
  verbs: [impersonate]
- apiGroups: [""]
  resources: [groups]
  resourceNames: ["ratelab:load"]
  verbs: [impersonate]
# Only a server with no controller-manager needs the rest, and deletecollection above.
- apiGroups: [""]
  resources: [serviceaccounts]
  resourceNames: [default]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces/finalize]
  verbs: [update]
