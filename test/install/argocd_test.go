package install

import (
	"fmt"
	"strings"
	"testing"

	lua "github.com/yuin/gopher-lua"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/test/assert"
)

// runHealthScript runs the example's Argo CD health check on objectYAML, in the way that Argo CD does: in gopher-lua,
// without the string library. It returns the script's status, such as Healthy, and its message.
func runHealthScript(t *testing.T, objectYAML string) (health, message string) {
	t.Helper()
	var configMap struct{ Data map[string]string }
	assert.NoError(t, yaml.Unmarshal([]byte(readFile(t, repositoryRoot+"/examples/argocd/argocd-cm.yaml")), &configMap))
	var customizations map[string]map[string]string
	assert.NoError(t, yaml.Unmarshal([]byte(configMap.Data["resource.customizations"]), &customizations))
	var object any
	assert.NoError(t, yaml.Unmarshal([]byte(objectYAML), &object))

	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	lua.OpenBase(state)
	state.SetGlobal("obj", convertToLua(state, object))
	assert.NoError(t, state.DoString(customizations["footfall.dev/*"]["health.lua"]))
	result := state.CheckTable(-1)
	return result.RawGetString("status").String(), result.RawGetString("message").String()
}

// convertToLua converts a decoded JSON value to the equivalent Lua value.
func convertToLua(state *lua.LState, value any) lua.LValue {
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case float64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		table := state.NewTable()
		for _, item := range value {
			table.Append(convertToLua(state, item))
		}
		return table
	case map[string]any:
		table := state.NewTable()
		for key, item := range value {
			table.RawSetString(key, convertToLua(state, item))
		}
		return table
	default:
		return lua.LNil
	}
}

// The Argo CD health script maps an object's observed generation and conditions to a health and a message.
func TestArgoCDHealth_Conditions(t *testing.T) {
	const (
		unobserved  = "Progressing: waiting for the operator to see this generation"
		ready       = `{type: Ready, status: "True", message: built}`
		reconciling = `{type: Ready, status: "False", message: building}, {type: Reconciling, status: "True"}`
		stalled     = `{type: Ready, status: "False", message: typo}, {type: Stalled, status: "True", message: typo}`
		suspended   = `{type: Suspended, status: "True", message: by the spec}`
		fresh       = `{type: Fresh, status: "True", message: fine}`
		stale       = `{type: Fresh, status: "False", message: timed out}`
	)
	formatStatus := func(observedGeneration int, conditions ...string) string {
		return fmt.Sprintf("status: {observedGeneration: %d, conditions: [%s]}",
			observedGeneration, strings.Join(conditions, ", "))
	}
	for _, c := range []struct{ name, statusYAML, expected string }{
		{"no status", "", unobserved},
		{"default status", "status: {observedGeneration: -1}", unobserved},
		{"ready in an old generation", formatStatus(1, ready), unobserved},
		{"stalled in an old generation", formatStatus(1, stalled), unobserved},
		{"no conditions", "status: {observedGeneration: 2}", unobserved},
		{"ready", formatStatus(2, ready), "Healthy: built"},
		{"reconciling", formatStatus(2, reconciling), "Progressing: building"},
		{"stalled", formatStatus(2, stalled), "Degraded: typo"},
		{"suspended and stalled", formatStatus(2, suspended, stalled), "Degraded: typo"},
		{"suspended", formatStatus(2, ready, suspended), "Suspended: by the spec"},
		{"fresh", formatStatus(2, ready, fresh), "Healthy: built"},
		{"not fresh", formatStatus(2, ready, stale), "Healthy: built; not fresh: timed out"},
	} {
		t.Run(c.name, func(t *testing.T) {
			health, message := runHealthScript(t, "metadata: {generation: 2}\n"+c.statusYAML)
			assert.Equal(t, "health and message", health+": "+message, c.expected)
		})
	}
}
