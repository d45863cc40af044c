package cep_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
)

const abandonedCartSpec = `
within: 1h
afterMatch: SkipToNext
steps: [{name: cart, event: A}, {name: order, event: B, follows: NotFollowedBy}]
payload: {sku: cart.properties.sku}`

// formatLargeSKU returns properties whose sku has sizeBytes bytes.
func formatLargeSKU(sizeBytes int) string { return `{"sku":"` + strings.Repeat("x", sizeBytes) + `"}` }

// Of a large event, the engine keeps only the keys that the rule reads.
func TestEngine_ProjectsLargeEvents(t *testing.T) {
	rule := mustCompileRule(t, `
within: 1h
steps: [{name: a, event: A, where: "has(properties.text)"}]
payload:
  text: a.properties.text
  list: a.map(e, e.properties.nested.id)
  absent: a.properties.absent
  locale: a.context.locale`)
	const kept = `"text":"\u0001\"é","nested":{"id":123456789012345678901}`
	evaluate := func(padding string) (payload string, sizeBytes int) {
		e := newEvent(0, 0, "A", `{"padding":"`+padding+`",`+kept+`}`)
		e.Context = `{"padding":"` + padding + `","locale":"de"}`
		match := runAsOneBatch(rule, []*cep.Event{e})[0]
		return new(cep.PayloadEvaluator).Evaluate(match, nil), match.Steps[0][0].SizeBytes()
	}
	expected, _ := evaluate("")
	payload, sizeBytes := evaluate(strings.Repeat("x", 100_000))
	assert.Equal(t, "payload of the large event", payload, expected)
	assert.Less(t, "size of the buffered event", sizeBytes, 100)
}

func TestEngine_LimitsBytesPerPerson(t *testing.T) {
	const eventCount = 600
	rule := mustCompileRule(t, abandonedCartSpec)
	engine := new(cep.Engine).WithRules(rule)
	properties := formatLargeSKU(250_000)
	for i := range eventCount {
		engine.Add(testPerson, newEvent(i, int64(i), "A", properties))
	}
	matches := engine.Advance(nil, cep.EndOfTime)
	assert.AtMost(t, "events that were still buffered", len(matches), 17)
	assert.AtLeast(t, "events that were still buffered", len(matches), 8)
	assert.Equal(t, "dropped partial matches", engine.TakeDroppedPartials()[rule], int64(eventCount-len(matches)))
}

func TestEngine_LimitMemoryDropsLargestBuffers(t *testing.T) {
	rule := mustCompileRule(t, abandonedCartSpec)
	engine := new(cep.Engine).WithRules(rule)
	engine.Add("small", newEvent(0, 10, "A", formatLargeSKU(3)))
	engine.Add("medium", newEvent(1, 10, "A", formatLargeSKU(5000)))
	engine.Add("buyer", newEvent(2, 10, "B", formatLargeSKU(200_000)))
	for i := range 20 {
		engine.Add(fmt.Sprint("large", i), newEvent(3+i, 10, "A", formatLargeSKU(100_000)))
		engine.LimitMemory(500_000)
	}
	// The order that forbids a match for this late cart has been dropped.
	engine.Advance(nil, time.Unix(0, 0))
	engine.EvictBefore(time.Unix(0, 0))
	engine.Add("buyer", newEvent(30, 5, "A", formatLargeSKU(3)))

	countByPrefix := map[string]int{}
	for _, match := range engine.Advance(nil, cep.EndOfTime) {
		countByPrefix[match.Person[:5]]++
	}
	assert.AtMost(t, "matches of large events", countByPrefix["large"], 5)
	assert.Equal(t, "matches of smaller events", countByPrefix["small"]+countByPrefix["mediu"], 2)
	assert.Equal(t, "matches of the buyer", countByPrefix["buyer"], 0)
	assert.Equal(t, "dropped partial matches", engine.TakeDroppedPartials()[rule], int64(21-countByPrefix["large"]))
}

func TestEngine_AdvanceUpToReturnsAllMatchesInParts(t *testing.T) {
	engine := new(cep.Engine).WithRules(mustCompileRule(t, abandonedCartSpec))
	for i := range 100 {
		engine.Add(fmt.Sprint(i), newEvent(i, 0, "A", formatLargeSKU(1000)))
	}
	matchCount := 0
	for isDone := false; !isDone; {
		var matches []cep.Match
		matches, isDone = engine.AdvanceUpTo(nil, cep.EndOfTime, 10_000)
		assert.AtMost(t, "matches of one call", len(matches), 10)
		matchCount += len(matches)
	}
	assert.Equal(t, "matches", matchCount, 100)
}
