package plan

import (
	"fmt"
	"maps"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
)

// MembershipChange says whether a person has entered or exited a segment.
type MembershipChange string

// The membership changes. The values are part of the causes and ids of messages.
const (
	Entered MembershipChange = "entered"
	Exited  MembershipChange = "exited"
)

// Trigger is a compiled item of a segment's onEnter or onExit. It sends a message to a Destination for each person
// whose membership changes in the direction On.
type Trigger struct {
	On          MembershipChange
	Destination string
	Payload     Payload
	Cap         Cap
	// HoldoutPercent is the percentage of people, the control group, who get no message.
	HoldoutPercent int32
	// References holds the Destination, and each tag and segment that Payload reads.
	References []Reference
}

// IsLiveOrHasTriggers reports whether the rules worker processes d's builds, either to keep the values live or to fire
// triggers. A live tag or segment is one that is updated between builds.
func (d *Definition) IsLiveOrHasTriggers() bool { return d.Live || len(d.Triggers) > 0 }

// TriggerReferences returns the References of all of d's triggers.
func (d *Definition) TriggerReferences() []Reference {
	var references []Reference
	for _, trigger := range d.Triggers {
		references = append(references, trigger.References...)
	}
	return references
}

// compileTriggers compiles specs and appends the results to c.Triggers. listField is the path of specs, such as
// "spec.onEnter". A Destination that appears twice is an error.
func (c *compiler) compileTriggers(listField string, change MembershipChange, specs []v1alpha1.Trigger) {
	seenDestinations := map[string]bool{}
	for i, spec := range specs {
		field := fmt.Sprintf("%s[%d]", listField, i)
		if seenDestinations[spec.Destination] {
			c.addErrorf(field+".destination", "%q is in this list already; a Destination may appear only once", spec.Destination)
		}
		seenDestinations[spec.Destination] = true
		c.Triggers = append(c.Triggers, c.compileTrigger(field, change, spec))
	}
}

// compileTrigger compiles one item of onEnter or onExit, and records its validation errors in c.errs.
func (c *compiler) compileTrigger(field string, change MembershipChange, spec v1alpha1.Trigger) Trigger {
	payload, err := CompilePayload(field+".payload", spec.Payload, expr.PersonScope.WithZone(c.zone))
	if err != nil {
		c.errs = append(c.errs, err)
	}
	frequencyCap, err := CompileCap(field+".cap", spec.Cap)
	if err != nil {
		c.errs = append(c.errs, err)
	}
	references := []Reference{{
		Ref:      buildstore.Ref{Kind: KindDestination, Name: spec.Destination},
		Location: field + ".destination",
	}}
	for _, key := range slices.Sorted(maps.Keys(payload)) {
		references = append(references, FindReferences(field+".payload."+key, payload[key])...)
	}
	return Trigger{
		On:             change,
		Destination:    spec.Destination,
		Payload:        payload,
		Cap:            frequencyCap,
		HoldoutPercent: spec.HoldoutPercent,
		References:     references,
	}
}
