package realnode

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/fetch"
)

const (
	// isolatedVariable is set in the environment of the process that runs in the new namespaces.
	isolatedVariable = "FOOTFALL_ISOLATED"
	cniDirectory     = "/usr/lib/cni"
	debianPackages   = "containerd runc containernetworking-plugins iptables conntrack iproute2 busybox-static"
)

// tools locates the programs that fetchTools has installed.
var tools struct {
	kubernetesDirectory string
	helmDirectory       string
	clickHouseLibrary   string
	kafkaJVM            fetch.JVM
}

// kubeletSysctls are the host-wide kernel settings that the kubelet requires, by their path under /proc/sys.
var kubeletSysctls = map[string]string{
	"vm/overcommit_memory":      "1",
	"vm/panic_on_oom":           "0",
	"kernel/panic":              "10",
	"kernel/panic_on_oops":      "1",
	"kernel/keys/root_maxkeys":  "1000000",
	"kernel/keys/root_maxbytes": "25000000",
}

// ClickHouse runs in a child process of the test binary. In that process, this init runs the server and never returns.
func init() { clickhouse.RunIfRequested() }

// EnterNamespaces fetches the servers, and then replaces this process with the same program in new network, mount and
// PID namespaces. When the program calls it again there, it configures those namespaces and returns nil. That process
// has no outside network, and its descendants are killed when it exits.
func EnterNamespaces() error {
	if err := checkPrerequisites(); err != nil {
		return err
	}
	if err := fetchTools(context.Background()); err != nil {
		return err
	}
	if os.Getenv(isolatedVariable) != "" {
		return configureNamespaces()
	}
	unsharePath, err := exec.LookPath("unshare")
	if err != nil {
		return err
	}
	argv := []string{
		"unshare", "--net", "--mount", "--pid", "--kill-child", "--mount-proc",
		// The shell remains as process 1, to reap the orphans of containerd.
		"sh", "-c", `"$@"; exit $?`, "sh",
	}
	return syscall.Exec(unsharePath, append(argv, os.Args...), append(os.Environ(), isolatedVariable+"=true"))
}

// checkPrerequisites checks that the user is root, and that the programs of debianPackages are installed.
func checkPrerequisites() error {
	if os.Geteuid() != 0 {
		return errors.New("a real kubelet needs root")
	}
	bridgePlugin := filepath.Join(cniDirectory, "bridge")
	programs := []string{"containerd", "ctr", "runc", "iptables", "conntrack", "ip", "busybox", bridgePlugin}
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("a real node needs %s; on Debian, run: apt-get install %s", program, debianPackages)
		}
	}
	return nil
}

// fetchTools installs the servers and helm, unless they are in the cache, and sets tools.
func fetchTools(ctx context.Context) error {
	var err error
	tools.kubernetesDirectory, err = fetch.Kubernetes(ctx, os.Stderr)
	if err != nil {
		return err
	}
	tools.helmDirectory, err = fetch.Helm(ctx, os.Stderr)
	if err != nil {
		return err
	}
	tools.clickHouseLibrary, err = fetch.ClickHouse(ctx, os.Stderr)
	if err != nil {
		return err
	}
	tools.kafkaJVM, err = fetch.Kafka(ctx, os.Stderr)
	return err
}

// checkNamespacesAreNew returns an error unless this process is a child of process 1 and no network interface is up.
func checkNamespacesAreNew() error {
	interfaces, err := net.Interfaces()
	isUp := func(link net.Interface) bool { return link.Flags&net.FlagUp != 0 }
	if err != nil || os.Getppid() != 1 || slices.ContainsFunc(interfaces, isUp) {
		return errors.Join(err, fmt.Errorf("%s is set, but these namespaces are not new", isolatedVariable))
	}
	return nil
}

// configureNamespaces creates the Pod network, and mounts a private tmpfs on each directory that a node writes to. It
// also makes kubeletSysctls appear to have their required values.
func configureNamespaces() error {
	// In the host's namespaces, the commands below would hide its /run and replace its default route.
	if err := checkNamespacesAreNew(); err != nil {
		return err
	}
	commands := [][]string{
		{"mount", "--make-rshared", "/"},
		{"ip", "link", "set", "lo", "up"},
		// The bridge has the node's address. The default route lets packets for cluster IPs reach kube-proxy's rules.
		{"ip", "link", "add", bridgeName, "type", "bridge"},
		{"ip", "address", "add", nodeIP + "/24", "dev", bridgeName},
		{"ip", "link", "set", bridgeName, "address", "02:00:00:00:00:01", "up"},
		{"ip", "route", "add", "default", "dev", bridgeName},
	}
	for _, directory := range []string{"/run", "/var/log", "/var/lib/kubelet", "/var/lib/cni"} {
		commands = append(commands,
			[]string{"mkdir", "-p", directory},
			[]string{"mount", "-t", "tmpfs", "private", directory},
		)
	}
	// Bind-mounting a file with the required value over each setting leaves the host's own value unchanged.
	const overrideSysctl = `echo "$1" >"/run/$2" && mount --bind "/run/$2" "/proc/sys/$0"`
	for path, value := range kubeletSysctls {
		commands = append(commands, []string{"sh", "-c", overrideSysctl, path, value, filepath.Base(path)})
	}
	for _, argv := range commands {
		if output, err := exec.Command(argv[0], argv[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w: %s", argv, err, output)
		}
	}
	return nil
}
