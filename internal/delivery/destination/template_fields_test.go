package destination

import (
	"testing"

	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/test/assert"
)

// A template selects only the traits and tags that it names with a literal key, and all of them if it may read any.
func TestAddTemplateFields(t *testing.T) {
	everything := profile.Projection{AllTraits: true, AllTags: true}
	for source, expected := range map[string]profile.Projection{
		`Hi {{.payload.name}}`:                                  {},
		`{{.traits.name.first}} {{.tags.tier}}`:                 {Traits: []string{"name"}, Tags: []string{"tier"}},
		`{{or (index .traits "first name") "there"}}`:           {Traits: []string{"first name"}},
		`{{range .payload.items}}{{.}}{{$.traits.size}}{{end}}`: {Traits: []string{"size"}},
		`{{with .traits.a}}{{.}}{{else}}{{.traits.b}}{{end}}`:   {Traits: []string{"a", "b"}},
		`{{if .traits.a}}{{.tags.b | printf "%v"}}{{end}}`:      {Traits: []string{"a"}, Tags: []string{"b"}},
		`{{index .traits .payload.key}}`:                        {AllTraits: true},
		`{{with .traits}}{{.name}}{{end}}`:                      {AllTraits: true},
		`{{$tags := .tags}}{{$tags.tier}}`:                      {AllTags: true},
		`{{(index . "traits").name}}`:                           {AllTraits: true},
		`{{with $}}{{.traits.name}}{{end}}`:                     everything,
		`{{define "a"}}{{.payload}}{{end}}{{template "a" .}}`:   everything,
	} {
		var actual profile.Projection
		assert.NoError(t, addTemplateFields(&actual, source))
		assert.DeepEqual(t, source, actual, expected)
	}
}
