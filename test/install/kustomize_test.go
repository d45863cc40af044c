//go:build slow

package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/toolbox"
)

// runKustomize returns the manifests that `kubectl kustomize` builds from directory.
func runKustomize(t *testing.T, directory string) string {
	return toolbox.RunCommand(t, exec.Command(sandboxtest.FetchKubectl(t), "kustomize", directory))
}

// listCRDPlurals returns the plural resource name of each kind in config/crd.
func listCRDPlurals(t *testing.T) (plurals []string) {
	paths, err := filepath.Glob(repositoryRoot + "/config/crd/*.yaml")
	assert.NoError(t, err)
	assert.Greater(t, "CRD files", len(paths), 0)
	for _, path := range paths {
		plurals = append(plurals, strings.TrimSuffix(strings.TrimPrefix(filepath.Base(path), "footfall.dev_"), ".yaml"))
	}
	return plurals
}

func TestExamples_OverlaysAreValid(t *testing.T) {
	staging := runKustomize(t, repositoryRoot+"/examples/shop/overlays/staging")
	assertValid(t, "-", staging)
	assert.Contains(t, staging, "namespace: shop-staging", "dryRun: true")
	production := runKustomize(t, repositoryRoot+"/examples/shop/overlays/production")
	assertValid(t, "-", production)
	assert.Equal(t, "dry-run Destinations in production", strings.Count(production, "dryRun: true"), 0)
}

func TestKustomize_ImageOverrideAppliesToOperatorAndWorkers(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{"crd", "manager", "rbac", "default"} {
		assert.NoError(t, os.CopyFS(filepath.Join(directory, name), os.DirFS(repositoryRoot+"/config/"+name)))
	}
	const overlay = "resources: [default]\n" +
		"images: [{name: footfall, newName: registry.example/footfall, newTag: 1.2.3}]"
	assert.NoError(t, os.WriteFile(filepath.Join(directory, "kustomization.yaml"), []byte(overlay), 0o600))
	manifests := runKustomize(t, directory)
	assert.Contains(t, manifests, "image: registry.example/footfall:1.2.3", "value: registry.example/footfall:1.2.3")
	for _, plural := range listCRDPlurals(t) {
		if !strings.Contains(manifests, "name: "+plural+".footfall.dev") {
			t.Errorf("config/crd/Kustomization does not list %s", plural)
		}
	}
}
