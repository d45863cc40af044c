#!/usr/bin/env bash
# Fails if a generated file, or go.mod, is stale.
set -euo pipefail
cd "$(dirname "$0")/.."
hash_generated_files() { find api config docs/reference sdk/dist console/dist console/src/api -type f -exec sha256sum {} + | sort -k 2; }
before=$(hash_generated_files)
hack/generate.sh
if ! diff <(echo "$before") <(hash_generated_files); then
  echo "These files were stale, and have been written again. Commit them." >&2
  exit 1
fi
go mod tidy -diff
