package realnode

import (
	"net"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"footfall.dev/footfall/sandbox/internal/pki"
	"footfall.dev/footfall/test/assert"
)

// kubeconfigFile is the administrator's kubeconfig, which every component uses.
const kubeconfigFile = "kubeconfig"

// startControlPlane starts etcd and the Kubernetes servers. Unlike in the sandbox, Pods reach the API server through
// its Service, and all controllers and the scheduler run.
func (n *Node) startControlPlane() {
	n.writeCredentials()
	n.startServer([]string{"etcd", "--data-dir=/run/etcd"}, "etcdctl", "endpoint", "health")
	n.startServer([]string{
		"kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
		"--advertise-address=" + nodeIP, "--service-cluster-ip-range=" + serviceCIDR,
		"--tls-cert-file=server.pem", "--tls-private-key-file=server.pem",
		"--client-ca-file=ca.pem", "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=server.pem", "--service-account-signing-key-file=server.pem",
		"--kubelet-client-certificate=server.pem", "--kubelet-client-key=server.pem",
		"--kubelet-preferred-address-types=InternalIP",
		// OpenShift enables this plugin, which requires more permissions in an operator's role.
		"--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
	}, "kubectl", "get", "--raw=/readyz")
	commonFlags := []string{"--kubeconfig=" + kubeconfigFile, "--leader-elect=false", "--secure-port=0"}
	n.startServer(append([]string{"kube-controller-manager", "--root-ca-file=ca.pem"}, commonFlags...))
	n.startServer(append([]string{"kube-scheduler"}, commonFlags...))
}

// writeCredentials writes ca.pem, server.pem and kubeconfigFile.
func (n *Node) writeCredentials() {
	ca, err := pki.NewAuthority("realnode")
	assert.NoError(n.t, err)
	n.writeFile("ca.pem", ca.PEM)

	template := pki.NewServerTemplate("kube-apiserver")
	template.IPAddresses = append(template.IPAddresses, net.ParseIP(apiServiceIP))
	server, err := ca.Issue(template)
	assert.NoError(n.t, err)
	assert.NoError(n.t, server.WriteFile(n.joinPath("server.pem")))

	admin, err := ca.Issue(pki.NewClientTemplate("admin", "system:masters"))
	assert.NoError(n.t, err)
	const name = "realnode"
	cluster := &api.Cluster{Server: "https://127.0.0.1:6443", CertificateAuthorityData: ca.PEM}
	config := api.Config{
		Clusters:       map[string]*api.Cluster{name: cluster},
		AuthInfos:      map[string]*api.AuthInfo{name: {ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}
	assert.NoError(n.t, clientcmd.WriteToFile(config, n.joinPath(kubeconfigFile)))
}
