//go:build slow

package e2e

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// podSettingsPatch sets every field of a Project that affects its Pods and other child objects.
const podSettingsPatch = `imagePullSecrets: [{name: registry}]
placement:
  nodeSelector: {pool: data}
  tolerations: [{key: data, operator: Exists, effect: NoSchedule}]
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
ingest:
  placement: {nodeSelector: {pool: edge}, tolerations: []}
  ingress:
    host: events.shop.example
    className: public
    tlsSecretName: events
    annotations: {cert-manager.io/issuer: acme}
window: {resources: {requests: {memory: 3Gi}}, autoscaling: {maxReplicas: 2}}
api: {resources: {limits: {cpu: 0, memory: 200Mi}}}
builds: {placement: {nodeSelector: {pool: batch}}}`

// podSettingsTemplate is a JSONPath template that prints those settings, on one line for each Pod.
const podSettingsTemplate = `{range .items[*].spec}{.containers[0].name} ` +
	`{.containers[0].resources['requests','limits']['cpu','memory']} ` +
	`{.containers[0].env[?(@.name=="GOMEMLIMIT")].value} {.nodeSelector.pool} {.imagePullSecrets[*].name} ` +
	`{.affinity..key} [{.tolerations[?(@.effect=="NoSchedule")].key}] ` +
	`{.topologySpreadConstraints[0].topologyKey}{"\n"}{end}`

// A Project's pod settings reach its workers, which run under the restricted Pod Security level.
func TestPods_SettingsInRestrictedNamespace(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateNamespace(t)
	p.Kubectl("label", "namespace", p.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	_, err := p.TryCommand("", "kubectl", "-n", p.Namespace, "run", "plain", "--image=footfall", "--dry-run=server")
	assert.Contains(t, err, `violates PodSecurity "restricted`)
	p.Apply(
		p.FormatProjectManifest(podSettingsPatch, "ingest: {replicas: 2}"),
		formatSegment("payers", "did('Paid')"),
		stack.NewWebhookReceiver(t).FormatDestinationManifest("crm", ""),
		formatPaidRule())
	p.WaitUntilReady("segment/payers", "rule/paid", "destination/crm", "project/shop")

	assert.Contains(t, p.GetJSONPath("pods", podSettingsTemplate),
		"ingest 100m 2 128Mi 1536Mi 1152MiB edge registry spot [] kubernetes.io/hostname",
		"window 500m 2 3Gi 3Gi 2304MiB data registry spot [data]",
		"api 100m 200Mi 200Mi 150MiB data registry spot [data]",
		"rules 100m 2 256Mi 2Gi 1536MiB data registry spot [data]",
		"dispatch 100m 2 128Mi 1Gi 768MiB data registry spot [data]",
		"build 100m 4 256Mi 4Gi 3072MiB batch registry spot [data]")
	const ingressTemplate = "{.spec.ingressClassName} {..host} {..secretName} {..service.name} " +
		"{.metadata.annotations.*}"
	assert.Equal(t, "Ingress", p.GetJSONPath("ingress/footfall-ingest", ingressTemplate),
		"public events.shop.example events footfall-ingest acme")

	t.Run("scaling, eviction and restart", func(t *testing.T) { checkRoutineDisruptions(t, p.WithTest(t)) })

	// Child objects that the spec no longer needs are deleted.
	p.Kubectl("delete", "rule/paid", "destination/crm")
	p.Patch("project/shop", "ingest: {ingress: null, autoscaling: null}\nwindow: {autoscaling: null}")
	p.WaitForJSONPath("deployments,pdb,hpa,ingresses", `{.items[*].metadata.labels.app\.kubernetes\.io/component}`,
		"api ingest window api ingest window")

	err = p.TryApply(p.FormatProjectManifest("ingest: {replicas: 2, autoscaling: {maxReplicas: 3}}"))
	assert.Contains(t, err, "spec.ingest", "replicas or autoscaling, not both")
	p.Patch("project/shop", "ingest: {placement: {tolerations: [{key: data, operator: Exist}]}}")
	assert.Contains(t, p.WaitForCondition("project/shop", "Stalled", "True/InvalidSpec"),
		"footfall-ingest", "tolerations[0].operator")
}

// checkRoutineDisruptions scales, evicts and restarts healthy workers. No version of the Project in the meantime may
// have the kstatus result Failed.
func checkRoutineDisruptions(t *testing.T, p *stack.Project) {
	var projectVersions bytes.Buffer
	watch := p.NewCommand("kubectl", "-n", p.Namespace, "get", "project/shop", "--watch", "-o", "json")
	watch.Stdout = &projectVersions
	assert.NoError(t, watch.Start())
	defer func() {
		assert.Equal(t, "error from killing the watch", watch.Process.Kill(), nil)
		_ = watch.Wait() // The process was killed.
		statuses := stack.ComputeStatuses(t, projectVersions.String())
		assert.Equal(t, "versions of the Project that were neither current nor in progress",
			statuses.DescribeExcept(status.CurrentStatus, status.InProgressStatus), "")
	}()

	// A change from replicas to autoscaling keeps the existing Pods.
	const podNames = "{.items[*].metadata.name}"
	namesBefore := strings.Fields(p.GetPodsJSONPath("ingest", podNames))
	p.Patch("project/shop",
		"ingest: {replicas: null, resources: {requests: {cpu: 100m}}, autoscaling: {minReplicas: 3, maxReplicas: 4}}")
	p.WaitForJSONPath("project/shop", "{.status.workers.ingest}", "3/3")
	assert.Contains(t, p.GetPodsJSONPath("ingest", podNames), namesBefore...)

	// The PodDisruptionBudget must let a node drain evict a worker's only Pod.
	apiPod := p.GetFirstPod("api").Name
	p.WaitForJSONPath("pdb/footfall-api", "{.status.disruptionsAllowed}", "1")
	eviction := fmt.Sprintf(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": %q}}`, apiPod)
	_, err := p.TryCommand(eviction,
		"kubectl", "create", "-f", "-", "--raw", "/api/v1/namespaces/"+p.Namespace+"/pods/"+apiPod+"/eviction")
	assert.Equal(t, "eviction error", err, nil)

	p.Kubectl("rollout", "restart", "deployment/footfall-window")
	p.WaitForStatus(status.CurrentStatus, "project/shop", "deployment/footfall-window", "deployment/footfall-api")
	assert.Equal(t, "replicas set by the autoscaler", p.GetJSONPath("deployment/footfall-ingest", "{.spec.replicas}"),
		"3")
}
