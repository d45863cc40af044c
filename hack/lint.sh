#!/usr/bin/env bash
# Runs golangci-lint, after installing its pinned version in the cache directory if that is missing.
set -euo pipefail
cd "$(dirname "$0")/.."
version=2.12.2
prefix=${XDG_CACHE_HOME:-$HOME/.cache}/footfall/golangci-lint-$version
if [ ! -x "$prefix/bin/golangci-lint" ]; then
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "Install micromamba, to fetch golangci-lint." >&2
    exit 1
  fi
  "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "golangci-lint=$version"
fi
# Cached findings hold absolute paths, and //nolint is looked up by that path, so checkouts cannot share a cache.
GOLANGCI_LINT_CACHE=$prefix/cache/$(pwd -P | sha256sum | cut -c1-16)
export GOLANGCI_LINT_CACHE
"$prefix/bin/golangci-lint" run "$@"
