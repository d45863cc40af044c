package tracking

import (
	"cmp"
	"crypto/rand"
	"fmt"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
)

// Limits of a message's properties, context and traits, in addition to those of package event.
const (
	// maxDepth is the maximum nesting of objects and arrays.
	maxDepth = 32
	// maxProperties is the maximum number of keys in one object.
	maxProperties = 2000
)

// message holds the top-level fields of one message of the tracking protocol. A field that is absent is nil.
type message struct {
	messageType, messageID, event, name, category *fastjson.Value
	userID, anonymousID, previousID, groupID      *fastjson.Value
	timestamp, originalTimestamp, sentAt          *fastjson.Value
	properties, context, traits                   *fastjson.Value
}

// setField sets the field whose JSON name is key, and ignores unknown keys.
func (m *message) setField(key []byte, value *fastjson.Value) {
	switch string(key) {
	case "type":
		m.messageType = value
	case "messageId":
		m.messageID = value
	case "event":
		m.event = value
	case "name":
		m.name = value
	case "category":
		m.category = value
	case "userId":
		m.userID = value
	case "anonymousId":
		m.anonymousID = value
	case "previousId":
		m.previousID = value
	case "groupId":
		m.groupID = value
	case "timestamp":
		m.timestamp = value
	case "originalTimestamp":
		m.originalTimestamp = value
	case "sentAt":
		m.sentAt = value
	case "properties":
		m.properties = value
	case "context":
		m.context = value
	case "traits":
		m.traits = value
	}
}

// newRefusal returns the explanation for rejecting a message. reason is a short code, and the Detail is formatted from
// format and args.
func newRefusal(reason, format string, args ...any) event.Refusal {
	return event.Refusal{Reason: reason, Detail: fmt.Sprintf(format, args...)}
}

// convertMessage fills e from the current message. It returns the reason to refuse the message, or the zero Refusal.
func (d *Decoder) convertMessage(request *RequestInfo, e *event.Event) event.Refusal {
	e.Type = cmp.Or(d.singleMessageType, d.output.scalarToString(d.message.messageType))
	e.MessageID = d.output.scalarToString(d.message.messageID)
	if e.MessageID == "" {
		e.MessageID = rand.Text()
	}
	d.properties.Load(d.message.properties)
	d.context.Load(d.batchContext, d.message.context)
	d.context.Remove("writeKey")
	d.traits = d.traits[:0]
	if hasDroppedEvents(d.context.Get("droppedEvents")) {
		e.Warning = warningEventsDropped
	}
	d.setIdentifiers(request.Source, e)

	if refusal := d.applyMessageType(e); refusal.Reason != "" {
		return refusal
	}
	if refusal := d.checkObjectFields(); refusal.Reason != "" {
		return refusal
	}
	if refusal := d.setTimestamp(e); refusal.Reason != "" {
		return refusal
	}
	d.removeForbiddenTraits(request.Source)
	d.enrichEvent(request, e)

	// The encoder records the greatest depth and member count that it sees, which validateEvent then checks.
	d.output.encoder.MaxDepth = 0
	d.output.encoder.MaxMemberCount = 0
	e.Properties = d.output.encodeObject(d.properties)
	e.Context = d.output.encodeObject(d.context, d.enrichedFields...)
	e.Traits = d.output.encodeObject(d.traits)
	return d.validateEvent(request.Source, e)
}

// warningEventsDropped is the Warning of an event in which the SDK reports that it dropped earlier events.
const warningEventsDropped = "events_dropped"

// hasDroppedEvents reports whether counts, the SDK's context.droppedEvents, shows a loss. It ignores the reason
// "unconfirmed": those events were sent, usually as a page closed, and only the response was missed.
func hasDroppedEvents(counts *fastjson.Value) bool {
	return counts != nil && (counts.Exists("overflow") || counts.Exists("oversized") || counts.Exists("rejected"))
}

// setIdentifiers sets the user, anonymous and session ids of e. From them it sets e.Sender, the one id that the event
// is attributed to, and e.Links, which record the other ids that came with it. It sets e.Warning for an identify call
// with an empty userId.
func (d *Decoder) setIdentifiers(source *Source, e *event.Event) {
	e.UserID = d.output.scalarToString(d.message.userID)
	e.AnonymousID = d.output.scalarToString(d.message.anonymousID)
	e.SessionID = d.output.scalarToString(d.context.Get("sessionId"))
	// Some libraries send an empty userId with every anonymous event, but in an identify it is a bug in the caller.
	if e.Type == "identify" && e.UserID == "" && !canonicaljson.IsNull(d.message.userID) {
		e.Warning = identity.WarningPlaceholderID
	}
	d.externalIDs = d.externalIDs[:0]
	for _, item := range d.context.Get("externalIds").GetArray() {
		d.externalIDs = append(d.externalIDs, identity.ExternalID{
			Type: d.output.scalarToString(item.Get("type")),
			ID:   d.output.scalarToString(item.Get("id")),
		})
	}
	source.identityPolicy.Identify(e, d.output.scalarToString(d.message.previousID), d.externalIDs)
}

// applyMessageType sets e.Name, and moves the fields that are specific to e.Type into the properties or the traits. It
// refuses an unknown type.
func (d *Decoder) applyMessageType(e *event.Event) event.Refusal {
	m := &d.message
	switch e.Type {
	case "track":
		e.Name = d.output.scalarToString(m.event)
	case "page", "screen":
		e.Name = "Page Viewed"
		if e.Type == "screen" {
			e.Name = "Screen Viewed"
		}
		d.properties.SetDefault("name", m.name)
		d.properties.SetDefault("category", m.category)
	case "identify":
		contextTraits := d.context.Remove("traits")
		d.traits.Load(contextTraits, m.traits)
	case "group":
		// These traits describe the group, so they must not be stored as the person's.
		d.properties.Load(m.properties, m.traits)
		d.properties.SetDefault("groupId", m.groupID)
	case "alias":
		d.properties.SetDefault("previousId", m.previousID)
	default:
		return newRefusal("bad_type", "type %.40q is not track, page, screen, identify, group or alias", e.Type)
	}
	return event.Refusal{}
}

// checkObjectFields refuses a message whose properties, context or traits is not an object.
func (d *Decoder) checkObjectFields() event.Refusal {
	names := [...]string{"properties", "context", "traits"}
	for i, value := range [...]*fastjson.Value{d.message.properties, d.message.context, d.message.traits} {
		if !isObjectOrEmpty(value) {
			return newRefusal("bad_field", "%s must be an object, and its type is %s", names[i], value.Type())
		}
	}
	return event.Refusal{}
}

// isObjectOrEmpty reports whether value is an object, absent, null, or an empty array, which is how PHP encodes an
// empty object.
func isObjectOrEmpty(value *fastjson.Value) bool {
	if canonicaljson.IsNull(value) || value.Type() == fastjson.TypeObject {
		return true
	}
	return value.Type() == fastjson.TypeArray && len(value.GetArray()) == 0
}

// validateEvent checks e, whose JSON fields were just encoded, against the limits and the rules of source, the
// TrackingConfig that received it.
func (d *Decoder) validateEvent(source *Source, e *event.Event) event.Refusal {
	if refusal := e.Validate(); refusal.Reason != "" {
		return refusal
	}
	encoder := &d.output.encoder
	if encoder.MaxDepth > maxDepth {
		return newRefusal("too_deep", "it is nested %d deep, and the limit is %d", encoder.MaxDepth, maxDepth)
	}
	if encoder.MaxMemberCount > maxProperties {
		return newRefusal("too_many_properties", "an object has %d properties, and the limit is %d",
			encoder.MaxMemberCount, maxProperties)
	}
	if source.forbiddenEvents[e.Name] {
		return newRefusal("trusted_only", "only a source with a secret key may send this event")
	}
	violations, rejectedKeys := source.trackingPlan.checkProperties(e.Name, d.properties)
	d.isSchemaChecked = true
	d.rejectedKeys = rejectedKeys
	if violations != "" {
		return newRefusal("schema", "%s", violations)
	}
	return event.Refusal{}
}
