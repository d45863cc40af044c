package expr

import "time"

// Scope defines the variables and functions that an expression may use.
type Scope struct {
	// Variables maps the name of each variable to its type. A name may contain a dot, as in "cart.timestamp".
	Variables map[string]Type
	// AllowProfile enables what reads a person's Inputs: traits, tag, segment, did and count.
	AllowProfile bool
	// AllowStepAggregates enables sum(list) and count(list), for the steps of a rule. SQLBuilder does not support sum.
	AllowStepAggregates bool
	// Zone is the time zone of a date or time literal that has no offset. Nil means UTC.
	Zone *time.Location
}

var (
	// EventScope is the scope of an expression about one event.
	EventScope = Scope{Variables: map[string]Type{
		"event":      TypeString,
		"type":       TypeString,
		"source":     TypeString,
		"page":       TypeString,
		"trusted":    TypeBool,
		"timestamp":  TypeTime,
		"properties": TypeDynamic,
		"context":    TypeDynamic,
	}}
	// PersonScope is the scope of an expression about one person.
	PersonScope = Scope{AllowProfile: true}
)

// WithZone returns a copy of s whose Zone is zone.
func (s Scope) WithZone(zone *time.Location) Scope {
	s.Zone = zone
	return s
}
