package stack

import (
	"fmt"
	"os"
	"strings"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/test/assert"
)

// ShardedPatch is the patch of a Project's spec that makes it use both ClickHouse shards of the sandbox.
const ShardedPatch = "clickhouse: {cluster: sandbox}"

// FormatManifest returns the YAML manifest of a Footfall object. spec is unindented YAML.
func FormatManifest(kind, name, spec string) string {
	const format = "apiVersion: footfall.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\n%s\n"
	return fmt.Sprintf(format, kind, name, nestUnderSpec(spec))
}

// nestUnderSpec returns a YAML document whose only key, spec, has the given YAML as its value.
func nestUnderSpec(spec string) string {
	return "spec:\n  " + strings.ReplaceAll(spec, "\n", "\n  ")
}

// FormatProjectManifest returns the manifest of a Project named shop that uses the sandbox's Kafka and ClickHouse.
// Each of patches is YAML to merge into its spec. If FOOTFALL_SHARDED is set, ShardedPatch is applied first.
func (p *Project) FormatProjectManifest(patches ...string) string {
	p.t.Helper()
	spec := fmt.Sprintf("kafka: {brokers: [%q]}\nclickhouse: {addresses: [%q], secretRef: {name: clickhouse}}",
		p.Env("FOOTFALL_KAFKA"), p.Env("FOOTFALL_CLICKHOUSE"))
	if os.Getenv("FOOTFALL_SHARDED") != "" {
		patches = append([]string{ShardedPatch}, patches...)
	}
	var object map[string]any
	assert.NoError(p.t, yaml.Unmarshal([]byte(FormatManifest("Project", "shop", spec)), &object))
	for _, patch := range patches {
		var fields map[string]any
		assert.NoError(p.t, yaml.Unmarshal([]byte(nestUnderSpec(patch)), &fields))
		applyMergePatch(object, fields)
	}
	manifest, err := yaml.Marshal(object)
	assert.NoError(p.t, err)
	return string(manifest)
}

// applyMergePatch merges patch into target by the rules of RFC 7386: maps merge, null deletes, and the rest replaces.
func applyMergePatch(target, patch map[string]any) {
	for key, value := range patch {
		switch value := value.(type) {
		case nil:
			delete(target, key)
		case map[string]any:
			child, isMap := target[key].(map[string]any)
			if !isMap {
				child = map[string]any{}
				target[key] = child
			}
			applyMergePatch(child, value)
		default:
			target[key] = value
		}
	}
}
