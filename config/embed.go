// Package config embeds the manifests, so that the CLI and the sandbox work outside the checkout.
package config

import "embed"

// Files holds the CRDs, the operator's manifests and the samples.
//
//go:embed crd/*.yaml rbac/*.yaml manager/*.yaml samples/*.yaml
var Files embed.FS
