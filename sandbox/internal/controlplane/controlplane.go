// Package controlplane runs the sandbox's Kubernetes control plane on loopback: etcd, kube-apiserver and
// kube-controller-manager. Package node replaces the scheduler and the kubelet.
package controlplane

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"footfall.dev/footfall/sandbox/internal/ports"
	"footfall.dev/footfall/sandbox/internal/process"
)

const apiServerName = "kube-apiserver"

// Settings holds the listen addresses, which must stay the same across restarts. It is stored in settings.json.
type Settings struct {
	Etcd        string `json:"Etcd"`
	EtcdPeer    string `json:"EtcdPeer"`
	APIServer   string `json:"APIServer"`
	Controllers string `json:"Controllers"`
}

// Addresses returns the fields that need a free port, for ports.Allocate.
func (s *Settings) Addresses() []*string {
	return []*string{&s.Etcd, &s.EtcdPeer, &s.APIServer, &s.Controllers}
}

// ControlPlane is Kubernetes without a node or a scheduler.
type ControlPlane struct {
	Settings
	// BinDirectory contains the executables.
	BinDirectory string
	// DataDirectory receives etcd's data and the certificates. It is the servers' working directory.
	DataDirectory string
	// LogDirectory receives a log file for each server.
	LogDirectory string
	// KubeconfigPath is where StartAPI writes an administrator's kubeconfig.
	KubeconfigPath string

	tlsConfig *tls.Config
	// servers is in the order of starting.
	servers []*process.Server
}

// StartAPI starts etcd and the API server, and waits until they are ready. It first creates any missing certificates,
// and writes the kubeconfig at c.KubeconfigPath.
func (c *ControlPlane) StartAPI(ctx context.Context) error {
	if err := os.MkdirAll(c.DataDirectory, 0o700); err != nil {
		return err
	}
	if err := ensureCertificates(c.DataDirectory); err != nil {
		return fmt.Errorf("creating the control plane's certificates: %w", err)
	}
	tlsConfig, err := loadTLSConfig(c.DataDirectory)
	if err != nil {
		return err
	}
	c.tlsConfig = tlsConfig
	if err := c.writeAdminKubeconfig(); err != nil {
		return err
	}
	if err := c.startServer(ctx, "etcd", c.Etcd+"/health", c.listEtcdFlags()); err != nil {
		return err
	}
	return c.startServer(ctx, apiServerName, c.APIServer+"/readyz", c.listAPIServerFlags())
}

// StartControllers starts the controller manager. Install CRDs first, because its garbage collector discovers new kinds
// only every 30 seconds.
func (c *ControlPlane) StartControllers(ctx context.Context) error {
	flags := append(listServingFlags(c.Controllers),
		"--kubeconfig="+c.KubeconfigPath, "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=1000",
		"--controllers=deployment,replicaset,job,ttl-after-finished,garbagecollector,namespace,serviceaccount,"+
			"clusterrole-aggregation,disruption,horizontalpodautoscaling",
		"--horizontal-pod-autoscaler-sync-period=3s",
	)
	return c.startServer(ctx, "kube-controller-manager", c.Controllers+"/healthz", flags)
}

// Stop kills every server that was started. That loses nothing: only etcd has state, and it syncs each write before it
// responds.
func (c *ControlPlane) Stop() {
	for _, server := range slices.Backward(c.servers) {
		server.Kill()
	}
}

// APIServerProcess returns the API server, so that it can be stopped and started alone. StartAPI must have succeeded.
func (c *ControlPlane) APIServerProcess() *process.Server {
	index := slices.IndexFunc(c.servers, func(server *process.Server) bool { return server.Name == apiServerName })
	return c.servers[index]
}

// NewAdminClient returns a client with all permissions and no rate limit.
func (c *ControlPlane) NewAdminClient() (kubernetes.Interface, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.KubeconfigPath)
	if err != nil {
		return nil, fmt.Errorf("loading %s: %w", c.KubeconfigPath, err)
	}
	config.QPS = -1
	return kubernetes.NewForConfig(config)
}

// NodeTLSConfig returns the TLS configuration of the node's kubelet port. It accepts only the API server as a client.
func (c *ControlPlane) NodeTLSConfig() *tls.Config { return c.tlsConfig.Clone() }

// startServer starts the executable called name, and waits until healthEndpoint (host:port/path) responds over HTTPS.
// It adds the server to c.servers, for Stop.
func (c *ControlPlane) startServer(ctx context.Context, name, healthEndpoint string, flags []string) error {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: c.tlsConfig}}
	server := &process.Server{
		Name:       name,
		Command:    append([]string{filepath.Join(c.BinDirectory, name)}, flags...),
		Dir:        c.DataDirectory,
		LogPath:    filepath.Join(c.LogDirectory, name+".log"),
		CheckReady: process.NewHTTPCheck(client, "https://"+healthEndpoint),
	}
	c.servers = append(c.servers, server)
	return server.Start(ctx)
}

// listEtcdFlags returns etcd's command-line flags. They require a client certificate on both ports, because etcd stores
// every Secret.
func (c *ControlPlane) listEtcdFlags() []string {
	clientURL := "https://" + c.Etcd
	peerURL := "https://" + c.EtcdPeer
	return []string{
		"--data-dir=etcd", "--logger=zap", "--heartbeat-interval=20", "--election-timeout=200",
		"--listen-client-urls=" + clientURL, "--advertise-client-urls=" + clientURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=default=" + peerURL,
		"--client-cert-auth", "--trusted-ca-file=" + caFile, "--cert-file=" + serverFile, "--key-file=" + serverFile,
		"--peer-client-cert-auth", "--peer-trusted-ca-file=" + caFile,
		"--peer-cert-file=" + serverFile, "--peer-key-file=" + serverFile,
	}
}

func (c *ControlPlane) listAPIServerFlags() []string {
	return append(listServingFlags(c.APIServer),
		"--authorization-mode=RBAC", "--client-ca-file="+caFile,
		"--etcd-servers=https://"+c.Etcd, "--etcd-cafile="+caFile,
		"--etcd-certfile="+serverFile, "--etcd-keyfile="+serverFile,
		"--kubelet-certificate-authority="+caFile,
		"--kubelet-client-certificate="+serverFile, "--kubelet-client-key="+serverFile,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+signerFile, "--service-account-signing-key-file="+signerFile,
		"--service-cluster-ip-range=10.96.0.0/16", "--profiling=false",
		// The API server accepts a loopback address only if it does not have to publish it as an endpoint.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
	)
}

// listServingFlags returns the flags that make a Kubernetes server listen with TLS on the port of addr.
func listServingFlags(addr string) []string {
	return []string{
		"--bind-address=127.0.0.1", "--secure-port=" + ports.GetPort(addr),
		"--tls-cert-file=" + serverFile, "--tls-private-key-file=" + serverFile,
	}
}
