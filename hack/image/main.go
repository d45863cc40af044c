// Command image writes Footfall's container image as an archive. The image has the static footfall binary and the
// public root certificates.
package main

import (
	"encoding/pem"
	"flag"
	"log"
	"os"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"footfall.dev/footfall/hack/oci"
)

func main() {
	log.SetFlags(0)
	image := oci.Image{Entrypoint: []string{"/footfall"}}
	flag.StringVar(&image.Name, "name", "", "the image's name and tag")
	flag.StringVar(&image.Arch, "arch", "", "architecture of the binary, as in GOARCH")
	programPath := flag.String("program", "", "path of the footfall binary")
	outputPath := flag.String("o", "", "path of the archive to write")
	flag.Parse()

	program, err := os.ReadFile(*programPath)
	if err != nil {
		log.Fatal(err)
	}
	image.Files = map[string][]byte{
		"/footfall":                          program,
		"/etc/ssl/certs/ca-certificates.crt": encodeRootCertificates(),
	}
	if err := image.WriteArchive(*outputPath); err != nil {
		log.Fatal(err)
	}
}

// encodeRootCertificates returns, in PEM, Mozilla's roots at the version that go.mod pins. It does not use this
// machine's roots, which may include a private one.
func encodeRootCertificates() []byte {
	var encoded []byte
	for root := range bundle.Roots() {
		// A PEM file cannot express a constraint on a root, so constrained roots are omitted.
		if root.Constraint == nil {
			encoded = append(encoded, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return encoded
}
