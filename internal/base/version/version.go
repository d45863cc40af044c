// Package version reports the version of the running binary.
package version

import "runtime/debug"

// release is set with the linker's -X flag, in the Dockerfile and hack/image.sh.
var release string

// String returns the release version or, in a development build, the module version that Go recorded.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return info.Main.Version
	}
	return ""
}
