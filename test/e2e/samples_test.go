//go:build slow

package e2e

import (
	"io/fs"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/config"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/stack"
)

// loadShuffledSamples returns the manifests of config/samples in a random order. Their Kafka address is replaced by the
// sandbox's, and their ClickHouse address by clickHouseAddress.
func loadShuffledSamples(t *testing.T, p *stack.Project, clickHouseAddress string) []string {
	paths, err := fs.Glob(config.Files, "samples/*.yaml")
	assert.NoError(t, err)
	addresses := strings.NewReplacer("kafka.data:9092", p.Env("FOOTFALL_KAFKA"), "clickhouse.data:9000",
		clickHouseAddress)
	var manifests []string
	for _, path := range paths {
		content, err := config.Files.ReadFile(path)
		assert.NoError(t, err)
		for manifest := range strings.SplitSeq(addresses.Replace(string(content)), "\n---\n") {
			if strings.Contains(manifest, "apiVersion: footfall.dev/") {
				manifests = append(manifests, manifest)
			}
		}
	}
	seed := rand.Uint64()
	t.Log("the samples are shuffled with seed", seed)
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(manifests), reflect.Swapper(manifests))
	return manifests
}

// The sample manifests all become current when applied in random order, even if ClickHouse is down at first.
func TestSamples_AnyOrderWhileClickHouseIsDown(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateNamespace(t)
	server := sandboxtest.StartClickHouse(t)
	p.SetSecret("clickhouse", "username="+server.User, "password="+server.Password)
	server.Kill()
	manifests := loadShuffledSamples(t, p, server.Addr)
	// The Project moves to the first half, so that the second half is applied to a running Project.
	half := len(manifests) / 2
	projectIndex := slices.IndexFunc(manifests, func(m string) bool { return strings.Contains(m, "kind: Project") })
	reflect.Swapper(manifests)(projectIndex, projectIndex%half)

	p.Apply(manifests[:half]...)
	assert.Contains(t, p.WaitForCondition("project/shop", "Reconciling", "True/Retrying"), "ClickHouse")
	assert.Equal(t, "Project not in progress", p.GetStatuses("project/shop").DescribeExcept(status.InProgressStatus),
		"")
	assert.Equal(t, "objects neither in progress nor current",
		p.GetStatuses("footfall").DescribeExcept(status.InProgressStatus, status.CurrentStatus), "")

	assert.NoError(t, server.Start(t.Context()))
	p.WaitUntilReady("project/shop")
	p.Apply(manifests[half:]...)
	p.WaitForStatus(status.CurrentStatus, "footfall")
	assert.Equal(t, "object count", len(p.GetStatuses("footfall")), len(manifests))
	p.Kubectl("delete", "project/shop")
}

func TestReferenceManifest_EveryObjectBecomesReady(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateNamespace(t)
	p.SetSecret("crm", "secret=whsec_"+strings.Repeat("A", 44))
	// The first document is a Project whose stores do not exist here, so it is applied only as a dry run.
	p.Kubectl("apply", "--dry-run=server", "-f", shared.RequirePath(t, "api.yaml"))
	p.Apply(p.FormatProjectManifest())
	p.Apply(readReferenceManifests(t)[1:]...)
	p.WaitUntilReady("project/shop")
	p.Footfall("upload", "beta-testers", p.WriteTempFile("ids.csv", "ann\n"))
	p.WaitUntilReady("footfall")
}
