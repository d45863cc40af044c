package cep

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/expr"
)

// currentEventSlot is the index of the event under test in the evaluator's caches. Lower indexes belong to steps.
const currentEventSlot = maxSteps

// jsonCache holds the parsed form of the most recently requested JSON document.
type jsonCache struct {
	source string
	value  *fastjson.Value
	parser fastjson.Parser
}

// parse returns the value of the JSON document source, or nil (a missing value) if source is not valid JSON. The value
// is valid until parse is called with a different source.
func (c *jsonCache) parse(source string) *fastjson.Value {
	if source != c.source {
		c.value, _ = c.parser.Parse(source)
		c.source = source
	}
	return c.value
}

// evaluator evaluates expressions whose variables are the fields of an event and the events of earlier steps. All
// rules of an Engine share one, so that each event is parsed once.
type evaluator struct {
	expr.Evaluator
	// event is the event under test. It is nil when a payload is evaluated.
	event *Event
	// retained is the heap copy of the event that Engine.Add is processing, or nil if no rule has buffered it yet.
	retained *Event
	// stepEvents holds the events that each step of rule has taken so far.
	rule       *Rule
	stepEvents [][]*Event
	// encodedEventCount counts the events that were encoded into JSON lists, which is slow and so is charged to the
	// search's cost.
	encodedEventCount int
	// excessBytesRead sums Event.excessBytes over the events whose JSON was parsed or encoded, and is charged likewise.
	excessBytesRead int

	arena fastjson.Arena
	// properties and contexts are indexed by step, or by currentEventSlot.
	properties, contexts [maxSteps + 1]jsonCache
	// eventLists is indexed by step.
	eventLists [maxSteps]jsonCache
	// projectedProperties and projectedContext are the caches for FieldMask.projectJSON.
	projectedProperties, projectedContext jsonCache
}

// newEvaluator returns an evaluator whose expressions read their variables through resolveVariable.
func newEvaluator() *evaluator {
	v := &evaluator{}
	v.LookupVariable = v.resolveVariable
	return v
}

// retainEvent returns a copy of e, the event that Engine.Add is processing. The copy of a large event has only the
// properties and context keys in mask. All rules share one copy of a small event.
func (v *evaluator) retainEvent(e *Event, mask FieldMask) *Event {
	if e.excessBytes() > 0 {
		projected := *e
		projected.Properties = mask.projectJSON("properties", e.Properties, &v.projectedProperties)
		projected.Context = mask.projectJSON("context", e.Context, &v.projectedContext)
		return &projected
	}
	if v.retained == nil {
		v.retained = new(*e)
	}
	return v.retained
}

// testEvent reports whether condition is true for e. It makes e the event under test, and invalidates the values of
// earlier evaluations.
func (v *evaluator) testEvent(condition *expr.Node, e *Event) bool {
	v.event = e
	v.arena.Reset()
	return v.EvalCondition(condition)
}

// resolveVariable returns the value of a variable, or nil if it is missing. name is a field of the event under test
// ("page"), a step ("cart": the list of its events), or a field of a step's last event ("cart.page").
func (v *evaluator) resolveVariable(name string) *fastjson.Value {
	if v.event != nil {
		if value, ok := v.getField(v.event, currentEventSlot, name); ok {
			return value
		}
	}
	stepName, field, hasField := strings.Cut(name, ".")
	step := slices.IndexFunc(v.rule.Steps, func(s Step) bool { return s.Name == stepName })
	events := v.stepEvents[step]
	if !hasField {
		v.encodedEventCount += len(events)
		for _, e := range events {
			v.excessBytesRead += e.excessBytes()
		}
		return v.eventLists[step].parse(encodeEventList(events))
	}
	if len(events) == 0 {
		return nil
	}
	value, _ := v.getField(events[len(events)-1], step, field)
	return value
}

// getField returns the field of e with the given name, and whether events have such a field. slot selects the caches
// that hold e's parsed JSON.
func (v *evaluator) getField(e *Event, slot int, name string) (*fastjson.Value, bool) {
	switch name {
	case "properties":
		return v.parseField(e, e.Properties, &v.properties[slot]), true
	case "context":
		return v.parseField(e, e.Context, &v.contexts[slot]), true
	case "event":
		return v.arena.NewString(e.Name), true
	case "type":
		return v.arena.NewString(e.Type), true
	case "source":
		return v.arena.NewString(e.Source), true
	case "page":
		return v.arena.NewString(e.Page), true
	case "timestamp":
		return v.arena.NewNumberInt(int(e.TimestampMillis)), true
	case "trusted":
		if e.Trusted {
			return v.arena.NewTrue(), true
		}
		return v.arena.NewFalse(), true
	}
	return nil, false
}

// parseField returns the value of document, a JSON field of e. Unless cache has it, it adds to excessBytesRead.
func (v *evaluator) parseField(e *Event, document string, cache *jsonCache) *fastjson.Value {
	if len(document) > SmallEventBytes && document != cache.source {
		v.excessBytesRead += e.excessBytes()
	}
	return cache.parse(document)
}

// encodeEventList returns events as a JSON array of objects whose keys are the event variables. If an event holds
// invalid JSON it returns the empty string, which parses as a missing value.
func encodeEventList(events []*Event) string {
	type item struct {
		Event      string          `json:"event,omitempty"`
		Type       string          `json:"type,omitempty"`
		Source     string          `json:"source,omitempty"`
		Page       string          `json:"page,omitempty"`
		Trusted    bool            `json:"trusted"`
		Timestamp  string          `json:"timestamp"`
		Properties json.RawMessage `json:"properties,omitempty"`
		Context    json.RawMessage `json:"context,omitempty"`
	}
	items := make([]item, len(events))
	for i, e := range events {
		items[i] = item{
			Event:      e.Name,
			Type:       e.Type,
			Source:     e.Source,
			Page:       e.Page,
			Trusted:    e.Trusted,
			Timestamp:  time.UnixMilli(e.TimestampMillis).UTC().Format("2006-01-02T15:04:05.000Z"),
			Properties: []byte(e.Properties),
			Context:    []byte(e.Context),
		}
	}
	encoded, _ := json.Marshal(items)
	return string(encoded)
}

// PayloadEvaluator evaluates the payloads of matches. The zero value is ready to use. It is not safe for concurrent
// use.
type PayloadEvaluator struct{ evaluator *evaluator }

// Evaluate returns the payload of match as a JSON object. lookupInput supplies the person's tags, segments, traits and
// event counts.
func (p *PayloadEvaluator) Evaluate(match Match, lookupInput func(expr.Input) *fastjson.Value) string {
	if p.evaluator == nil {
		p.evaluator = newEvaluator()
	}
	v := p.evaluator
	v.arena.Reset()
	v.rule = match.Rule
	v.stepEvents = match.Steps
	v.LookupInput = lookupInput
	return match.Rule.Payload.EvaluateJSON(&v.Evaluator)
}
