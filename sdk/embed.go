// Package sdk embeds the built bundles of the browser SDK, which the ingest worker serves. Their TypeScript source is
// in src, and `hack/npm.sh sdk build` rebuilds them.
package sdk

import "embed"

// Bundles holds the core script, dist/footfall.js, and each plugin that it loads on demand, as dist/footfall-NAME.js.
//
//go:embed dist/*.js
var Bundles embed.FS
