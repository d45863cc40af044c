package realnode

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"footfall.dev/footfall/hack/oci"
	"footfall.dev/footfall/test/assert"
)

const pauseImage = "pause:local"

// containerdConfigFormat takes the node's directory, the pause image and the directory of CNI plugins.
const containerdConfigFormat = `version = 2
root = "%[1]s/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = %[2]q
cni = {conf_dir = %[1]q, bin_dir = %[3]q}
# CI may run in a container, which cannot lower oom_score_adj or use the hugetlb controller.
restrict_oom_score_adj = true
disable_hugetlb_controller = true
`

// networkConfigFormat takes the bridge's name and the Pods' CIDR.
const networkConfigFormat = `{
  "cniVersion": "0.4.0", "name": "footfall", "type": "bridge", "bridge": %q, "isDefaultGateway": true,
  "ipam": {"type": "host-local", "subnet": %q}
}`

// kubeletConfig disables the QoS cgroups, and eviction by disk usage, because the disk belongs to the host. Containers'
// resource limits still apply.
const kubeletConfig = `kind: KubeletConfiguration
apiVersion: kubelet.config.k8s.io/v1beta1
authentication:
  x509: {clientCAFile: ca.pem}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: [none]
evictionHard: {memory.available: 1Mi}
failSwapOn: false
imageGCHighThresholdPercent: 100
protectKernelDefaults: true
resolvConf: ""
volumePluginDir: /run/volume-plugins
`

// startNodeComponents starts containerd, the kubelet and kube-proxy.
func (n *Node) startNodeComponents() {
	n.writeFile("containerd.toml", fmt.Appendf(nil, containerdConfigFormat, n.directory, pauseImage, cniDirectory))
	n.writeFile("network.conf", fmt.Appendf(nil, networkConfigFormat, bridgeName, podCIDR))
	n.writeFile("kubelet.yaml", []byte(kubeletConfig))
	n.startServer([]string{"containerd", "--config=containerd.toml"}, "ctr", "version")
	n.t.Cleanup(n.removeContainers)
	n.importPauseImage()

	commonFlags := []string{"--kubeconfig=" + kubeconfigFile, "--hostname-override=node"}
	kubelet := append([]string{"kubelet", "--config=kubelet.yaml", "--node-ip=" + nodeIP}, commonFlags...)
	n.startServer(kubelet, "kubectl", "get", "node/node")
	// The zeros keep kube-proxy from changing the host's conntrack settings.
	n.startServer(append([]string{
		"kube-proxy", "--conntrack-max-per-core=0",
		"--conntrack-tcp-timeout-close-wait=0", "--conntrack-tcp-timeout-established=0",
	}, commonFlags...))
}

// importPauseImage builds the image of the container that holds a Pod's namespaces, and imports it into containerd. The
// official image cannot be pulled, because the test has no outside network.
func (n *Node) importPauseImage() {
	busyboxPath, err := exec.LookPath("busybox")
	assert.NoError(n.t, err)
	busybox, err := os.ReadFile(busyboxPath)
	assert.NoError(n.t, err)
	image := oci.Image{
		Name:       pauseImage,
		Arch:       "amd64",
		Entrypoint: []string{"/sleep", "1d"},
		Files:      map[string][]byte{"/sleep": busybox},
	}
	assert.NoError(n.t, image.WriteArchive(n.joinPath("pause.tar")))
	n.RunCtr("images", "import", "pause.tar")
}

// removeContainers kills and deletes all containers. Their cgroups would otherwise outlive the test's namespaces.
func (n *Node) removeContainers() {
	tasks := strings.Fields(n.RunCtr("tasks", "list", "--quiet"))
	if len(tasks) == 0 {
		return
	}
	argv := append([]string{"ctr", "--namespace=k8s.io", "tasks", "delete", "--force"}, tasks...)
	// ctr exits with the code of a task that it has killed.
	_ = n.newCommand(context.Background(), argv...).Run()
}

// RunCtr runs containerd's ctr with args, in the kubelet's namespace, and returns its output. An error fails the test.
func (n *Node) RunCtr(args ...string) string {
	n.t.Helper()
	argv := append([]string{"ctr", "--namespace=k8s.io"}, args...)
	output, err := n.newCommand(context.Background(), argv...).CombinedOutput()
	if err != nil {
		n.t.Fatalf("ctr %s: %v\n%s", args, err, output)
	}
	return string(output)
}
