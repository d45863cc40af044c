#!/usr/bin/env bash
# Usage: hack/npm.sh sdk|console SCRIPT
# Runs an npm script, after npm ci if package-lock.json has changed since the last installation.
set -euo pipefail
cd "$(dirname "$0")/../${1:?name a directory: sdk or console}"
shift
command -v npm >/dev/null || { echo "Install Node.js 20 or later; on Debian, run: apt-get install npm" >&2; exit 1; }
if ! cmp --silent package-lock.json node_modules/.installed; then
  npm ci --silent --ignore-scripts --no-audit --no-fund
  cp package-lock.json node_modules/.installed
fi
npm run --silent "$@"
