//go:build slow

package sdk_test

import (
	"testing"

	"footfall.dev/footfall/test/browser"
)

// The bundle shares one visitor among the subdomains of a site, by a cookie that Chromium accepts.
func TestBundle_VisitorScope(t *testing.T) {
	t.Parallel()
	browser.RunScript(t, "testdata/browser/visitor-scope.js")
}

// The bundle stores and sends nothing in a page that Chromium prerenders, until the page is shown.
func TestBundle_PrerenderedPage(t *testing.T) {
	t.Parallel()
	browser.RunScript(t, "testdata/browser/prerender.js")
}
