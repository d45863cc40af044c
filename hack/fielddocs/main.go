// Fielddocs writes the field tables of each kind's reference page. It reads the CRDs, which controller-gen generates
// from the types and comments in api/.
//
//	go run ./hack/fielddocs docs/reference
//
// The page of a kind is KIND.md, in lower case. Only the lines between beginMarker and endMarker are replaced.
package main

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/config"
)

const (
	beginMarker = "<!-- Generated from api/ by make generate. Do not edit. -->\n"
	endMarker   = "<!-- End of generated fields. -->\n"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: fielddocs OUTPUT_DIRECTORY")
	}
	crdPaths, err := fs.Glob(config.Files, "crd/*.yaml")
	if err != nil {
		log.Fatal(err)
	}
	for _, crdPath := range crdPaths {
		if err := updatePage(crdPath, os.Args[1]); err != nil {
			log.Fatalf("documenting %s: %v", crdPath, err)
		}
	}
}

// updatePage replaces the generated section of the page in outputDirectory that documents the CRD at crdPath. The page
// must already exist, and have both markers.
func updatePage(crdPath, outputDirectory string) error {
	manifest, err := config.Files.ReadFile(crdPath)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(manifest, &crd); err != nil {
		return err
	}

	pagePath := filepath.Join(outputDirectory, strings.ToLower(crd.Spec.Names.Kind)+".md")
	page, err := os.ReadFile(pagePath)
	if err != nil {
		return err
	}
	before, rest, hasBegin := strings.Cut(string(page), beginMarker)
	_, after, hasEnd := strings.Cut(rest, endMarker)
	if !hasBegin || !hasEnd {
		return fmt.Errorf("%s must have the line %q, followed by the line %q", pagePath, beginMarker, endMarker)
	}
	tables := formatTables(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
	return os.WriteFile(pagePath, []byte(before+beginMarker+tables+endMarker+after), 0o644)
}
