#!/usr/bin/env bash
# Usage: hack/image.sh VERSION IMAGE
# Builds the release's binaries for Linux into dist/bin, and writes its image to dist/image.tar.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?give a version}
image=${2:?name the image}
if [[ ! $version =~ ^[0-9]+\.[0-9]+\.[0-9]+(-[0-9A-Za-z.-]+)?$ ]]; then
  echo "VERSION is \"$version\", and Helm needs one such as 1.2.3 or 1.2.3-rc.1." >&2
  exit 1
fi
arch=$(go env GOARCH)
CGO_ENABLED=0 GOOS=linux go build \
  -ldflags "-s -X footfall.dev/footfall/internal/base/version.release=$version" -o dist/bin/ ./cmd/...
GOOS='' GOARCH='' go run ./hack/image -name "$image" -arch "$arch" -program dist/bin/footfall -o dist/image.tar
echo "Wrote $image to dist/image.tar"
