package tracking

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/event"
)

// RequestInfo holds what is known about a request apart from its body.
type RequestInfo struct {
	// Source is the compiled TrackingConfig that the request's write key belongs to.
	Source *Source
	// ReceivedAt is the receive time of the first message. The message at index i gets ReceivedAt plus i nanoseconds.
	ReceivedAt time.Time
	// UserAgent is the value of the User-Agent header.
	UserAgent []byte
	// ClientAddress is the address of the client, behind any trusted proxies.
	ClientAddress netip.Addr
}

// Events yields the index of each message that Parse read, with its event or its refusal (an Event whose Refusal field
// says why the message was rejected). A message that is stored without some of its traits yields both. Each Event is
// valid until the next is yielded, and its strings until the next Parse.
func (d *Decoder) Events(request *RequestInfo) iter.Seq2[int, *event.Event] {
	return func(yield func(int, *event.Event) bool) {
		d.userAgentBudget = request.Source.userAgentBudget.StartRequest()
		var e event.Event
		for i, value := range d.messages {
			e = event.Event{
				Source:     request.Source.Name,
				Trusted:    request.Source.Trusted,
				ReceivedAt: request.ReceivedAt.Add(time.Duration(i)),
			}
			d.loadMessage(value)
			refusal := d.convertMessage(request, &e)
			if refusal.Reason == "" {
				if !yield(i, &e) {
					return
				}
				if len(d.removedTraits) == 0 {
					continue
				}
				refusal = newRefusal("trusted_only",
					"only a source with a secret key may set %s; the rest of the message was stored",
					strings.Join(d.removedTraits, ", "))
			}
			e.ConvertToRefusal(refusal, d.redactMessage(request.Source, e.Name, value))
			if !yield(i, &e) {
				return
			}
		}
	}
}

// loadMessage makes value the current message: it fills d.message, and resets the other fields that describe it.
func (d *Decoder) loadMessage(value *fastjson.Value) {
	d.message = message{}
	d.removedTraits = d.removedTraits[:0]
	d.isSchemaChecked = false
	d.rejectedKeys = nil
	d.arena.Reset()
	value.GetObject().Visit(d.message.setField)
}

// removeForbiddenTraits removes the traits that source may not set, and lists them in d.removedTraits. It also removes
// them from context.traits, where many libraries repeat a person's traits in every message.
func (d *Decoder) removeForbiddenTraits(source *Source) {
	if len(source.forbiddenTraits) == 0 {
		return
	}
	recordIfForbidden := func(trait canonicaljson.Member) bool {
		if source.allowsTrait(trait) {
			return false
		}
		d.removedTraits = append(d.removedTraits, trait.Key)
		return true
	}
	d.traits = slices.DeleteFunc(d.traits, recordIfForbidden)
	d.contextTraits.Load(d.context.Get("traits"))
	if len(d.contextTraits) > 0 {
		d.contextTraits = slices.DeleteFunc(d.contextTraits, recordIfForbidden)
		d.context.SetOverride("traits", &d.contextTraits)
	}
}

// redactMessage returns the JSON of the current message, value, for the table refusals, which records rejected
// messages. It removes what must never be stored, at any depth: write keys, IP addresses unless source keeps them,
// forbidden traits, and the properties that the schema of eventName rejects. eventName is empty for an unknown type.
func (d *Decoder) redactMessage(source *Source, eventName string, value *fastjson.Value) string {
	// A string where an object belongs is often doubly encoded JSON, whose keys cannot be removed. So such a message,
	// context or traits is left out completely.
	if value.Type() != fastjson.TypeObject {
		return ""
	}
	eventName = cmp.Or(eventName, d.output.scalarToString(d.message.event))
	hasUncheckedProperties := !d.isSchemaChecked && source.trackingPlan[eventName] != nil
	return d.output.encodeWithoutKeys(value, func(key string) bool {
		if d.rejectedKeys[key] || (hasUncheckedProperties && key == "properties") {
			return true
		}
		switch key {
		case "writeKey":
			return true
		case "ip", "request_ip":
			return !source.keepIPAddresses
		case "context":
			return !isObjectOrEmpty(d.message.context)
		case "traits":
			return !isObjectOrEmpty(d.message.traits)
		default:
			return source.forbiddenTraits[key]
		}
	})
}
