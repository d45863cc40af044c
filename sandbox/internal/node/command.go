package node

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// tokenTTLSeconds is long because a Pod's token is never renewed. The token still expires when its Pod is deleted.
const tokenTTLSeconds int64 = 365 * 24 * 60 * 60

// newCommand returns the command for the Pod's container, at podIP. It inherits no environment from the node. It
// creates r.directory and, unless the Pod disables its ServiceAccount token, writes a kubeconfig there.
func (r *podRunner) newCommand(ctx context.Context, podIP string) (*exec.Cmd, error) {
	if err := checkSupported(&r.pod.Spec); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(r.directory, 0o700); err != nil {
		return nil, err
	}
	env := environment{"POD_IP": podIP, "HOSTNAME": r.pod.Name}
	if ptr.Deref(r.pod.Spec.AutomountServiceAccountToken, true) {
		kubeconfigPath := filepath.Join(r.directory, "kubeconfig")
		if err := r.writeKubeconfig(ctx, kubeconfigPath); err != nil {
			return nil, err
		}
		env["KUBECONFIG"] = kubeconfigPath
	}
	if err := env.addContainerVariables(ctx, r.node.Client.CoreV1(), r.pod, podIP); err != nil {
		return nil, err
	}
	cmd := exec.Command(r.node.ProgramPath, expandArguments(&r.pod.Spec.Containers[0], env)...)
	cmd.Dir = r.directory
	cmd.Env = env.toList()
	return cmd, nil
}

// checkSupported rejects the features of spec that the node would otherwise silently ignore.
func checkSupported(spec *corev1.PodSpec) error {
	container := &spec.Containers[0]
	switch {
	case len(spec.Containers)+len(spec.InitContainers) > 1:
		return errors.New("the sandbox runs Pods of one container only")
	case len(container.EnvFrom) > 0:
		return errors.New("the sandbox does not read envFrom: list the variables under env")
	case container.ReadinessProbe != nil && container.ReadinessProbe.HTTPGet == nil:
		return errors.New("the sandbox runs httpGet readiness probes only")
	}
	return nil
}

// expandArguments returns container's command and args, with references to env expanded. It omits the command's first
// element, which Config.ProgramPath replaces.
func expandArguments(container *corev1.Container, env environment) []string {
	// The min keeps the slice expression valid when Command is empty.
	args := slices.Concat(container.Command[min(1, len(container.Command)):], container.Args)
	for i, arg := range args {
		args[i] = env.expandReferences(arg)
	}
	return args
}

// writeKubeconfig writes a kubeconfig to path, with a token of the Pod's ServiceAccount that is bound to the Pod.
func (r *podRunner) writeKubeconfig(ctx context.Context, path string) error {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		ExpirationSeconds: new(tokenTTLSeconds),
		BoundObjectRef: &authenticationv1.BoundObjectReference{
			APIVersion: "v1",
			Kind:       "Pod",
			Name:       r.pod.Name,
			UID:        r.pod.UID,
		},
	}}
	accountName := r.pod.Spec.ServiceAccountName
	accounts := r.node.Client.CoreV1().ServiceAccounts(r.pod.Namespace)
	created, err := accounts.CreateToken(ctx, accountName, request, metav1.CreateOptions{})
	if err != nil {
		return fmt.Errorf("creating a token for ServiceAccount %s: %w", accountName, err)
	}
	return r.node.WriteKubeconfig(path, r.pod.Namespace, created.Status.Token)
}
