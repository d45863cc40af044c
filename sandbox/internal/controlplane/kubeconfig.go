package controlplane

import (
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// contextName names the context, the cluster and the user in every kubeconfig.
const contextName = "footfall-sandbox"

// WriteKubeconfig writes a kubeconfig to path that authenticates with token and defaults to namespace.
func (c *ControlPlane) WriteKubeconfig(path, namespace, token string) error {
	return c.writeUserKubeconfig(path, namespace, &api.AuthInfo{Token: token})
}

// writeAdminKubeconfig writes c.KubeconfigPath. It keeps the namespace that the user has set in an existing file.
func (c *ControlPlane) writeAdminKubeconfig() error {
	keyPair, err := os.ReadFile(filepath.Join(c.DataDirectory, adminFile))
	if err != nil {
		return err
	}
	namespace := "default"
	if existing, err := clientcmd.LoadFromFile(c.KubeconfigPath); err == nil && existing.Contexts[contextName] != nil {
		namespace = existing.Contexts[contextName].Namespace
	}
	admin := &api.AuthInfo{ClientCertificateData: keyPair, ClientKeyData: keyPair}
	return c.writeUserKubeconfig(c.KubeconfigPath, namespace, admin)
}

// writeUserKubeconfig writes a kubeconfig to path that reaches this API server as user, and defaults to namespace.
func (c *ControlPlane) writeUserKubeconfig(path, namespace string, user *api.AuthInfo) error {
	caPEM, err := os.ReadFile(filepath.Join(c.DataDirectory, caFile))
	if err != nil {
		return err
	}
	cluster := &api.Cluster{Server: "https://" + c.APIServer, CertificateAuthorityData: caPEM}
	kubeContext := &api.Context{Cluster: contextName, AuthInfo: contextName, Namespace: namespace}
	config := api.Config{
		Clusters:       map[string]*api.Cluster{contextName: cluster},
		AuthInfos:      map[string]*api.AuthInfo{contextName: user},
		Contexts:       map[string]*api.Context{contextName: kubeContext},
		CurrentContext: contextName,
	}
	if err := clientcmd.WriteToFile(config, path); err != nil {
		return fmt.Errorf("writing kubeconfig %s: %w", path, err)
	}
	return nil
}
