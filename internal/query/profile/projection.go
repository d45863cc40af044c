package profile

import (
	"fmt"
	"slices"
	"sync/atomic"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/isolate"
)

// maxProjectedBytes limits the total size of the trait and tag values that one lookup with a Projection reads.
const maxProjectedBytes = 16 << 20

// traitOverheadBytes is the approximate memory that a loaded trait takes besides its key and its value.
const traitOverheadBytes = 200

// Projection selects the fields of a profile to load. The person's ids are always loaded.
type Projection struct {
	// Traits holds trait keys, and Tags holds tag names.
	Traits, Tags []string
	// AllTraits and AllTags select every trait and every tag.
	AllTraits, AllTags bool
	// Segments selects the person's segments.
	Segments bool
}

// withInputs returns a copy of p that also selects the traits, tags and segments among inputs.
func (p Projection) withInputs(inputs []expr.Input) Projection {
	p.Traits = slices.Clone(p.Traits)
	p.Tags = slices.Clone(p.Tags)
	for _, input := range inputs {
		switch input.Kind {
		case expr.InputTrait:
			p.Traits = append(p.Traits, input.Name)
		case expr.InputTag:
			p.Tags = append(p.Tags, input.Name)
		case expr.InputSegment:
			p.Segments = true
		}
	}
	return p
}

// readsBuilds reports whether p selects a tag or the segments.
func (p Projection) readsBuilds() bool { return p.AllTags || p.Segments || len(p.Tags) > 0 }

// projectedRead applies a Projection and maxProjectedBytes to the queries of one lookup. A nil projectedRead selects
// every field and has no limit. It is safe for concurrent use.
type projectedRead struct {
	Projection
	byteCount atomic.Int64
}

// buildAttributeFilterSQL returns the condition that a row of profile_index is selected. r must not be nil.
func (r *projectedRead) buildAttributeFilterSQL(q *lookupQuery, optOutTraits []string) string {
	filterSQL := fmt.Sprintf("NOT startsWith(fact, '%s')", attributePublicTruePrefix)
	names := listTraitAttributes(optOutTraits)
	if !r.AllTraits {
		filterSQL += fmt.Sprintf(" AND NOT startsWith(fact, '%s')", attributeTraitPrefix)
		names = listTraitAttributes(r.Traits)
	}
	if len(names) == 0 {
		return filterSQL
	}
	return "(" + filterSQL + " OR " + buildInListSQL(q, "fact", names) + ")"
}

// listTraitAttributes returns the names of the attributes from which the traits with the given keys are resolved.
func listTraitAttributes(keys []string) []string {
	var names []string
	for _, key := range keys {
		names = append(names, attributeTraitPrefix+key, attributePublicTruePrefix+key)
	}
	return names
}

// buildTagValueSQL returns the value of a row of profile_tags, or the empty string if its tag is not selected. Such a
// row is still read, because it shows which dense id has the person's values: see Reader.addRunValues.
func (r *projectedRead) buildTagValueSQL(q *lookupQuery) string {
	if r == nil || r.AllTags {
		return "value"
	}
	if len(r.Tags) == 0 {
		return "''"
	}
	return "if(" + buildInListSQL(q, "tag", r.Tags) + ", value, '')"
}

// countTrait is countBytes for one trait. With AllTraits, a client controls the number of traits, so their keys and
// their overhead count too.
func (r *projectedRead) countTrait(attributeName, value string) error {
	if r != nil && r.AllTraits {
		return r.countBytes(len(attributeName) + len(value) + traitOverheadBytes)
	}
	return r.countBytes(len(value))
}

// countBytes adds size to the lookup's total. The error wraps isolate.ErrTooLarge if that exceeds maxProjectedBytes.
func (r *projectedRead) countBytes(size int) error {
	if r == nil {
		return nil
	}
	byteCount := r.byteCount.Add(int64(size))
	if byteCount > maxProjectedBytes {
		return fmt.Errorf("the traits and tags exceed %d MiB: %w", maxProjectedBytes>>20, isolate.ErrTooLarge)
	}
	return nil
}
