apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
apiServer:
  extraArgs:
  - {name: enable-admission-plugins, value: "NodeRestriction,EventRateLimit"}
  - {name: admission-control-config-file, value: /etc/kubernetes/admission/admission.yaml}
  extraVolumes:
  - {name: admission, hostPath: /etc/kubernetes/admission, mountPath: /etc/kubernetes/admission, readOnly: true}
