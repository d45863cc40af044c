//go:build slow

package bench

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/ingest/sdkconfig"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/sdk"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
)

const deviceCaptureSpec = `autocapture: {pageViews: true}
pages: [{name: item_detail, path: /item/*}]
collect: [{actions: [Leave], pages: [item_detail], send: false}]`

// deviceRuleSpecs are the rules of BenchmarkDevice. The run with one rule uses the first.
var deviceRuleSpecs = []string{
	`dsl: "EVENT: e1->e2 WHERE e1.extra_info.actionType = 'pv' AND e1.extra_info.scene = 'item_detail'
  AND e2.extra_info.actionType = 'leave' AND e2.extra_info.scene = 'item_detail'"`,
	`steps:
- {name: cart, event: Product Added}
- {name: order, follows: NotFollowedBy, event: Order Completed, where: properties.sku == cart.properties.sku}`,
	`steps: [{name: views, event: Product Viewed, repeat: {min: 3}}, {name: cart, event: Product Added}]
payload: {worth: "sum(views.map(v, v.properties.price))"}`,
	`steps:
- {name: view, event: Product Viewed}
- {name: cart, event: Product Added, where: properties.sku == view.properties.sku}
afterMatch: SkipToNext`,
	`steps: [{name: search, event: Searched}, {name: again, event: Searched, follows: Next}]`,
}

// BenchmarkDevice measures the SDK's work for each event in Chromium, with no rule, with one, and with five.
func BenchmarkDevice(b *testing.B) {
	var capture v1alpha1.Capture
	assert.NoError(b, yaml.UnmarshalStrict([]byte(deviceCaptureSpec), &capture))
	sdkConfig, err := sdkconfig.Compile(capture)
	assert.NoError(b, err)
	var rules []*cep.Rule
	for i, specYAML := range deviceRuleSpecs {
		spec := v1alpha1.CEPRuleSpec{
			Pattern: v1alpha1.Pattern{RunOn: v1alpha1.OnDevice, Within: "30m", AfterMatch: v1alpha1.SkipPastLastEvent},
			Outputs: []v1alpha1.Output{{Handler: "act"}},
		}
		assert.NoError(b, yaml.UnmarshalStrict([]byte(specYAML), &spec))
		entry := configstore.Entry[v1alpha1.CEPRuleSpec]{Name: fmt.Sprint("rule-", i), Spec: spec}
		rule, err := cep.Compile(entry, nil, time.UTC)
		assert.NoError(b, err)
		rules = append(rules, rule)
	}
	sdkConfig.Rules = sdkconfig.CompileRules("web", rules)
	site := httptest.NewServer(newDeviceSiteHandler(sdkConfig))
	defer site.Close()
	fmt.Print(browser.RunScript(b, "testdata/device.js", site.URL, fmt.Sprint(applyScale(2000)), "0", "1", "5"))
}

// newDeviceSiteHandler serves a page, and fakes ingest so that no other work uses the CPU. The write key in a request
// is the number of sdkConfig's rules to serve.
func newDeviceSiteHandler(sdkConfig sdkconfig.Config) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/batch", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v1/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, sdk.Bundles, "dist/"+r.PathValue("file"))
	})
	mux.HandleFunc("GET /v1/projects/{key}/config", func(w http.ResponseWriter, r *http.Request) {
		served := sdkConfig
		served.Rules = sdkConfig.Rules[:parseInt(r.PathValue("key"))]
		_ = json.NewEncoder(w).Encode(served)
	})
	mux.HandleFunc("GET /{key}", func(w http.ResponseWriter, r *http.Request) {
		// In a cross-origin isolated page, performance.now has a resolution of 5 µs.
		w.Header().Set("Cross-Origin-Opener-Policy", "same-origin")
		w.Header().Set("Cross-Origin-Embedder-Policy", "require-corp")
		fmt.Fprintf(w, `<!doctype html><script src="/v1/footfall.js" data-key=%q></script>`, r.PathValue("key"))
	})
	return mux
}
