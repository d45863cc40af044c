package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/validation"
)

// manifestFlags holds --filename and --name, which select one object of a kind from local manifests. Spec is the type
// of that kind's spec.
type manifestFlags[Spec any] struct {
	// kind and noun name the kind in messages, as in "CEPRule" and "rule".
	kind, noun string
	// getEntries returns the objects of the kind.
	getEntries func(*configstore.Config) []configstore.Entry[Spec]

	path, name string
}

func (f *manifestFlags[Spec]) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.path, "filename", "f", "",
		"file or directory that contains the "+f.kind+", or - for standard input")
	cmd.Flags().StringVar(&f.name, "name", "", "name of the "+f.noun+", if the manifests contain several")
}

// loadEntry reads the manifests. It returns the selected object, and a Config with all objects that were read.
func (f *manifestFlags[Spec]) loadEntry(cmd *cobra.Command) (configstore.Entry[Spec], *configstore.Config, error) {
	var none configstore.Entry[Spec]
	if f.path == "" {
		return none, nil, fmt.Errorf("name the %s's file with -f: %s", f.noun, cmd.UseLine())
	}
	config, err := validation.ReadConfig(cmd.Context(), f.path, cmd.InOrStdin())
	if err != nil {
		return none, nil, err
	}
	entries := f.getEntries(config)
	index, err := f.findSelectedIndex(configstore.ListEntryNames(entries))
	if err != nil {
		return none, nil, err
	}
	return entries[index], config, nil
}

// findSelectedIndex returns the index of f.name in names. If f.name is empty, names must have exactly one element.
func (f *manifestFlags[Spec]) findSelectedIndex(names []string) (int, error) {
	switch {
	case len(names) == 0:
		return 0, fmt.Errorf("there is no %s in %s", f.kind, f.path)
	case f.name == "" && len(names) > 1:
		return 0, fmt.Errorf("there are several %ss in %s; choose with --name from %s",
			f.noun, f.path, strings.Join(names, ", "))
	case f.name == "":
		return 0, nil
	}
	index := slices.Index(names, f.name)
	if index < 0 {
		return 0, fmt.Errorf("there is no %s named %q in %s%s",
			f.noun, f.name, f.path, suggest.FormatHint(f.name, names))
	}
	return index, nil
}
