package tracking

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"footfall.dev/footfall/internal/base/canonicaljson"
)

// A schema often exists to keep personal data out. This file keeps the values that a schema rejects out of the refusal,
// which is the stored record of the rejected message.

// describeWithoutValue returns the message of err, a leaf of an error tree. Where the library's message would quote the
// rejected value, it states only the requirement.
func describeWithoutValue(err *jsonschema.ValidationError) string {
	formatNumber := func(number *big.Rat) string {
		approximation, _ := number.Float64()
		return fmt.Sprint(approximation)
	}
	var requirement string
	switch violation := err.ErrorKind.(type) {
	case *kind.Format:
		requirement = "format " + violation.Want
	case *kind.Pattern:
		requirement = fmt.Sprintf("pattern %q", violation.Want)
	case *kind.ContentEncoding:
		requirement = "contentEncoding " + violation.Want
	case *kind.ContentMediaType:
		requirement = "contentMediaType " + violation.Want
	case *kind.Minimum:
		requirement = "minimum " + formatNumber(violation.Want)
	case *kind.Maximum:
		requirement = "maximum " + formatNumber(violation.Want)
	case *kind.ExclusiveMinimum:
		requirement = "exclusiveMinimum " + formatNumber(violation.Want)
	case *kind.ExclusiveMaximum:
		requirement = "exclusiveMaximum " + formatNumber(violation.Want)
	case *kind.MultipleOf:
		requirement = "multipleOf " + formatNumber(violation.Want)
	default:
		return describeViolation(err)
	}
	return fmt.Sprintf("at '/%s': does not satisfy %s", strings.Join(err.InstanceLocation, "/"), requirement)
}

// listRejectedKeys returns the set of the keys of properties whose values err may have rejected.
func listRejectedKeys(err *jsonschema.ValidationError, properties canonicaljson.Object) map[string]bool {
	rejectedKeys := map[string]bool{}
	if isAttributed := addRejectedKeys(rejectedKeys, err); !isAttributed {
		for _, property := range properties {
			rejectedKeys[property.Key] = true
		}
	}
	return rejectedKeys
}

// addRejectedKeys adds to rejectedKeys the top-level property that contains each violation in the error tree err. It
// returns false if a violation, such as that of a top-level "not", does not identify the property that caused it.
func addRejectedKeys(rejectedKeys map[string]bool, err *jsonschema.ValidationError) (isAttributed bool) {
	if len(err.InstanceLocation) > 0 {
		rejectedKeys[err.InstanceLocation[0]] = true
		return true
	}
	switch violation := err.ErrorKind.(type) {
	case *kind.Required, *kind.DependentRequired, *kind.Dependency, *kind.MinProperties:
		// These concern absent properties.
		return true
	case *kind.AdditionalProperties:
		for _, key := range violation.Properties {
			rejectedKeys[key] = true
		}
		return true
	}
	for _, cause := range err.Causes {
		if !addRejectedKeys(rejectedKeys, cause) {
			return false
		}
	}
	return len(err.Causes) > 0
}
