//go:build slow

package install

import (
	"crypto/x509"
	"encoding/pem"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/toolbox"
)

// TestImage_HasOnlyBinaryAndRootCertificates checks the image's files. TestCluster_InstallUpgradeAndUninstall shows
// that the binary needs no others.
func TestImage_HasOnlyBinaryAndRootCertificates(t *testing.T) {
	image, err := tarball.ImageFromPath(unpackRelease(t).resolvePath("image.tar"), nil)
	assert.NoError(t, err)
	configFile, err := image.ConfigFile()
	assert.NoError(t, err)
	assert.Equal(t, "user", configFile.Config.User, "65532:65532")

	const bundlePath = "etc/ssl/certs/ca-certificates.crt"
	root := t.TempDir()
	extract := exec.Command("tar", "-xvf", "-", "-C", root)
	extract.Stdin = mutate.Extract(image)
	assert.DeepEqual(t, "files", strings.Fields(toolbox.RunCommand(t, extract)),
		[]string{"etc", "etc/ssl", "etc/ssl/certs", bundlePath, "footfall"})

	var commonNames []string
	block, rest := pem.Decode([]byte(readFile(t, filepath.Join(root, bundlePath))))
	for block != nil {
		certificate, err := x509.ParseCertificate(block.Bytes)
		assert.NoError(t, err)
		commonNames = append(commonNames, certificate.Subject.CommonName)
		block, rest = pem.Decode(rest)
	}
	assert.Contains(t, commonNames, "ISRG Root X1", "Amazon Root CA 1", "GTS Root R1")
}
