#!/usr/bin/env bash
# Writes the deep-copy methods, the CRDs, their JSON Schemas and the field reference from the types in api/,
# and the bundles from sdk/src and console/src.
set -euo pipefail
cd "$(dirname "$0")/.."
go tool controller-gen object crd paths=./api/... output:crd:dir=config/crd
go run ./hack/schemas config/schemas
go run ./hack/fielddocs docs/reference
hack/npm.sh sdk build
hack/npm.sh console build
