package cep_test

import (
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
)

// formatDSL returns the YAML of a spec.dsl field with the given source.
func formatDSL(source string) string { return fmt.Sprintf("dsl: %q", source) }

// Each invalid spec is rejected with an error that contains the expected substring.
func TestCompile_InvalidSpec(t *testing.T) {
	// stepA opens a list of steps, which each case closes.
	const stepA = "steps: [{name: a, event: A}"
	for _, test := range []struct{ spec, expectedError string }{
		{"steps: [{name: a, follows: NotNext}]", "spec.steps[0].follows: a pattern cannot start with NotNext"},
		{stepA + ", {name: a}]", `spec.steps[1].name: an earlier step is named "a" too`},
		{stepA + ", {name: my.cart}]", `spec.steps[1].name: "my.cart" has a dot`},
		{stepA + ", {name: properties}]", "choose another name"},
		{
			stepA + ", {name: b, follows: NotNext, repeat: {min: 2}}]",
			"spec.steps[1].repeat: a step that is NotNext cannot repeat",
		},
		{
			stepA + ", {name: b, follows: NotNext}, {name: c, follows: NotNext}]",
			"one negation cannot follow another",
		},
		{
			stepA + ", {name: b, follows: NotNext}, {name: c, repeat: {min: 0}}]",
			"an optional step cannot follow NotNext",
		},
		{
			stepA + ", {name: b, repeat: {min: 0}}, {name: c, follows: NotNext}]",
			"NotNext cannot follow an optional step",
		},
		{stepA + ", {name: b, repeat: {min: 3, max: 2}}]", "max is 2, which is less than min, 3"},
		{
			"steps: [{name: cart}, {name: b, where: cart.propertys.sku == 1}]",
			`spec.steps[1].where: column 1: unknown name "cart.propertys"; did you mean "cart.properties"?`,
		},
		{
			"steps: [{name: a, where: later.page == page}, {name: later}]",
			`spec.steps[0].where: column 1: unknown name "later"`,
		},
		{
			stepA + "]\npayload: {total: sum(a.properties.price)}",
			"spec.payload.total: column 17: sum needs a list of numbers",
		},
		{stepA + "]\noutputs: [{handler: h}]", "only a page has handlers"},
		{stepA + "]\noutputs: [{event: E}, {event: E}]", `spec.outputs[1]: "E" is listed more than once`},
		{stepA + "]\nrunOn: Device\noutputs: [{destination: d}]", "a page cannot reach a destination"},
		{stepA + "]\nrunOn: Device\naudience: 'true'", "spec.audience: only a server knows"},
		{stepA + "]\nrunOn: Device\npayload: {p: traits.plan}", "spec.payload.p: only a server knows"},
		{stepA + "]\ncap: {times: 1, per: 99999999d}", "spec.cap.per"},
		{formatDSL("e1->e2"), `spec.dsl: column 1: "EVENT" must come here, not "e1"`},
		{formatDSL("EVENT: e1 -> WHERE e1.a = 1"), "column 14: a step's name"},
		{formatDSL("EVENT: e1->e1"), "column 12: an earlier step"},
		{formatDSL("EVENT: e1\nWHERE e2.extra_info.scene = 'a'"), `line 2, column 7: there is no step named "e2"`},
		{formatDSL("EVENT: e1 WHERE e1.a = 'x"), "column 24: this quote is never closed"},
		{formatDSL("EVENT: e1 WHERE e1.a = ‘x’"), "straight quotes"},
		{formatDSL("EVENT: e1 WHERE e1.a = pv"), `text in quotes must come here, not "pv"`},
		{formatDSL("EVENT: e1 WHERE (e1.a = 1"), `the text ends where ")" must come`},
		{formatDSL("EVENT: e1 WHERE e1.a = 1 e1.b = 2"), "AND or OR must come here"},
		{formatDSL("EVENT: e1 WHERE e1.a LIKE 5"), "LIKE needs a pattern in quotes"},
		{formatDSL("EVENT: e1 WHERE e1.a < true"), "column 22: true and false have no order"},
		{formatDSL("EVENT: e1 WHERE " + strings.Repeat("(", 5000)), "nests more than 16 deep"},
		{formatDSL("EVENT: a->b->c->d->e->f->g->h->i->j->k->l->m->n->o->p->q->r"), "may have at most 16 steps"},
	} {
		t.Run(test.expectedError, func(t *testing.T) {
			_, err := compileRule(test.spec + "\nwithin: 1h")
			assert.Contains(t, err, test.expectedError)
		})
	}
}

// Each WHERE clause of a two-step spec.dsl matches exactly the expected pairs among four fixed events.
func TestCompile_DSLConditions(t *testing.T) {
	events := []*cep.Event{
		newEvent(0, 0, "Page Viewed", `{"sku":"it's","price":"5","url":"/item/50%"}`),
		newEvent(1, 1, "Element Clicked", `{"sku":"b","price":20,"a":{"b":true}}`),
		newEvent(2, 2, "Page Left", `{"sku":"it's"}`),
		newEvent(3, 3, "Paid", `{"sku":"b","price":-1.5}`),
	}
	events[0].Page = "item_detail"
	events[2].Page = "item_detail"

	// expectedPairs lists the indexes of the two events of each match.
	for _, test := range []struct{ where, expectedPairs string }{
		{
			"e1.extra_info.actionType = 'pv' AND e1.extra_info.scene = 'item_detail'\n" +
				"AND e2.extra_info.actionType = 'leave' AND e2.extra_info.scene = 'item_detail'",
			"02",
		},
		{"e1.extra_info.sku = e2.extra_info.sku", "02 13"},
		{"e1.sku = 'it''s' and not e2.extra_info.actionType in ('click', 'leave');", "03 23"},
		{`e1.extra_info.actionType <> "pv" AND e2.extra_info.actionType IN ('Paid')`, "13 23"},
		{"e1.extra_info.actionType = 'click' OR e2.extra_info.price >= 20", "01 12"},
		{"(e1.price = 5 OR e1.a.b = TRUE) AND e2.price < -1", "03 13"},
		{"e2.price < e1.price AND e1.extra_info.actionType LIKE '_v'", "03"},
		{`e1.url LIKE '/item/%\%' AND e2.sku NOT LIKE 'b%'`, "02"},
		{"e1.url LIKE '/item/.*'", ""},
		{"e1.extra_info.scene = e2.extra_info.scene", "02"},
		{"e1.extra_info.actionType = 'pv' AND e1.extra_info.actionType = 'leave'", ""},
		{"e1.price NOT IN (5, 20) AND (e1.extra_info.actionType = 'pv' OR e2.price = -1.5)", "23"},
	} {
		rule := mustCompileRule(t, "within: 1h\nafterMatch: NoSkip\n"+formatDSL("event: e1 -> e2 where "+test.where))
		var pairs []string
		for _, match := range runAsOneBatch(rule, events) {
			pairs = append(pairs, match.Steps[0][0].MessageID+match.Steps[1][0].MessageID)
		}
		assert.Equal(t, test.where, strings.Join(pairs, " "), test.expectedPairs)
	}
}
