package fetch

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// The versions of the packages from conda-forge.
const (
	kubernetesVersion = "1.34.3"
	etcdVersion       = "3.4.16"
	helmVersion       = "4.2.0"
	javaVersion       = "21.0.10"
	mavenVersion      = "3.9.16"
	nodeVersion       = "22.22.3"
)

// Kubernetes installs etcd, kubectl and the Kubernetes servers, and returns the directory of the executables.
func Kubernetes(ctx context.Context, progress io.Writer) (string, error) {
	prefix, err := ensureCondaEnvironment(ctx, progress, "kubernetes-"+kubernetesVersion+"-etcd-"+etcdVersion,
		"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd="+etcdVersion)
	if err != nil {
		return "", err
	}
	return filepath.Join(prefix, "bin"), nil
}

// Helm installs helm, and returns the directory of the executable.
func Helm(ctx context.Context, progress io.Writer) (string, error) {
	prefix, err := ensureCondaEnvironment(ctx, progress, "helm-"+helmVersion, "kubernetes-helm="+helmVersion)
	if err != nil {
		return "", err
	}
	return filepath.Join(prefix, "bin"), nil
}

// ensureCondaEnvironment installs packages from conda-forge in the cache directory called name, unless they are already
// there, and returns that directory.
func ensureCondaEnvironment(ctx context.Context, progress io.Writer, name string, packages ...string) (string, error) {
	return ensureInstalled(ctx, progress, name, func(directory string) (*exec.Cmd, error) {
		args := []string{"create", "--yes", "--prefix", directory, "--override-channels", "--channel", "conda-forge"}
		args = append(args, packages...)
		for _, program := range []string{"micromamba", "mamba", "conda"} {
			if path, err := exec.LookPath(program); err == nil {
				return exec.CommandContext(ctx, path, args...), nil
			}
		}
		return nil, errors.New("install micromamba (or mamba or conda) and put it on PATH: " +
			"the sandbox fetches its servers with it")
	})
}

// newToolCommand returns a command that runs program with args. If program is not on PATH, it calls installFallback,
// which must install a conda environment that has program, and return the environment's directory.
func newToolCommand(
	ctx context.Context, program string, installFallback func() (string, error), args ...string,
) (*exec.Cmd, error) {
	if path, err := exec.LookPath(program); err == nil {
		return exec.CommandContext(ctx, path, args...), nil
	}
	prefix, err := installFallback()
	if err != nil {
		return nil, err
	}
	binDirectory := filepath.Join(prefix, "bin")
	cmd := exec.CommandContext(ctx, filepath.Join(binDirectory, program), args...)
	cmd.Env = append(os.Environ(), "PATH="+binDirectory+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmd, nil
}
