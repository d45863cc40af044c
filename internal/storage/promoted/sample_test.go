package promoted

import (
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// newProperty returns the field of the properties at path.
func newProperty(path ...string) expr.Field { return expr.Field{Variable: "properties", Path: path} }

// formatFields returns each of chosen as its variable and path, joined by dots.
func formatFields(chosen []*fieldStats) []string {
	var names []string
	for _, stats := range chosen {
		names = append(names, stats.Variable+"."+strings.Join(stats.Path, "."))
	}
	return names
}

func TestChooseFields_CommonAndDefinitionFields(t *testing.T) {
	s := newSample()
	for i := range 2000 {
		properties := fmt.Sprintf(`{"price":%d.5,"url":"%0100d","items":[1],"unique%[1]d":1`, i, i)
		switch {
		case i%50 == 0:
			properties += `,"ann@example.com":true`
		case i%50 == 1 && i < 900:
			properties += `,"rare":true`
		}
		// Every event with the key ann@example.com is from sender 0.
		s.addEvent(uint64(i%50+i/50*min(i%50, 1)), properties+"}", `{"os":{"name":"iOS"}}`)
	}
	assert.DeepEqual(t, "without definitions", formatFields(s.chooseFields(nil)),
		[]string{"context.os.name", "properties.price"})

	definitionFields := []expr.Field{newProperty("price"), newProperty("rare"), newProperty("items"), newProperty("typo")}
	chosen := s.chooseFields(definitionFields)
	assert.DeepEqual(t, "with definitions", formatFields(chosen),
		[]string{"context.os.name", "properties.price", "properties.rare", "properties.items"})
	assert.DeepEqual(t, "numeric", []bool{chosen[0].isNumeric(), chosen[1].isNumeric()}, []bool{false, true})
	assert.DeepEqual(t, "low cardinality",
		[]bool{chosen[0].hasLowCardinality(), chosen[1].hasLowCardinality()}, []bool{true, false})
}

// A million distinct keys, and more common fields and definition fields than there are slots, stay within the bounds.
func TestChooseFields_IsBounded(t *testing.T) {
	var commonMembers []string
	var definitionFields []expr.Field
	for i := range 100 {
		commonMembers = append(commonMembers, fmt.Sprintf(`"common%d":1`, i))
		definitionFields = append(definitionFields, newProperty(fmt.Sprint("common", i)))
	}
	s := newSample()
	for i := range 1000 {
		properties := []byte("{" + strings.Join(commonMembers, ","))
		for j := range 1000 {
			properties = fmt.Appendf(properties, `,"%d":1`, i*1000+j)
		}
		s.addEvent(uint64(i), string(properties)+"}", "")
	}
	assert.Equal(t, "sampled fields", len(s.fields), maxSampledFields)
	assert.Equal(t, "common fields", len(s.chooseFields(nil)), maxCommonFields["properties"])
	assert.Equal(t, "all fields", len(s.chooseFields(definitionFields)), maxColumns)
}
