#!/usr/bin/env bash
# Usage: hack/dist.sh VERSION IMAGE
# Packages a release in dist/, after hack/image.sh. The manifest and the chart both come from config/crd, manager
# and rbac.
set -euo pipefail
cd "$(dirname "$0")/.."
version=${1:?give a version}
image=${2:?name the image}
release=footfall-$version
archive=footfall-$version-linux-$(go env GOARCH).tar.gz
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

# edit_in_place FILE SED_SCRIPT works with both GNU and BSD sed.
edit_in_place() { sed -E "$2" "$1" >"$staging/edited" && cat "$staging/edited" >"$1"; }
# create_archive PARENT_DIRECTORY ENTRY OUTPUT_FILE
create_archive() {
  tar --create --owner=0 --group=0 --numeric-owner --directory "$1" "$2" | gzip --no-name --fast >"$3"
}

mkdir -p "$staging/$release/config"
cp -R dist/bin dist/image.tar docs examples README.md CHANGELOG.md LICENSE "$staging/$release"
for directory in config/*/; do cp -R "${directory%/}" "$staging/$release/config"; done
config=$staging/$release/config
edit_in_place "$config/manager/manager.yaml" "s|footfall:dev\$|$image|"
edit_in_place "$config/chart/Chart.yaml" \
  "s|^version: .*|version: $version|; s|^appVersion: .*|appVersion: \"${image##*:}\"|; /make dist/d"
edit_in_place "$config/chart/values.yaml" "s|^  repository: .*|  repository: ${image%:*}|"

for file in "$config"/{crd,manager,rbac}/*.yaml; do
  echo ---
  sed '1{/^---$/d;}' "$file"
done >dist/install.yaml

# The chart has symbolic links to those directories. Its package needs copies.
cp -RL "$config/chart" "$staging/footfall"
rm -r "$config/chart"
create_archive "$staging" footfall "dist/$release.tgz"

cp dist/install.yaml "dist/$release.tgz" "$staging/$release"
create_archive "$staging" "$release" "dist/$archive"
(cd dist && sha256sum "$archive" "$release.tgz" install.yaml image.tar >SHA256SUMS)
echo "Wrote dist/$archive"
