//go:build integration

package api

import (
	"testing"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// smallGroupConfigYAML divides the fixture's 25 users, 13 of whom are buyers, so that some groups have under ten people.
const smallGroupConfigYAML = `
tags:
  - name: size
    spec:
      groups:
        - {value: large, when: "did('Paid', '7d', properties.total >= 2)"}
        - {value: small, when: "true"}
  - name: kind
    spec:
      groups:
        - {value: large, when: "did('Paid', '7d', properties.total >= 2)"}
        - {value: rare, when: "did('Paid')"}
        - {value: none, when: "true"}
segments:
  - {name: all, spec: {match: "true"}}
  - {name: buyers, spec: {match: "did('Paid')"}}
  - {name: large, spec: {match: "tag('size') == 'large'"}}
insights:
  - name: applied
    spec:
      range: {last: 7d}
      audience: segment('buyers')
      funnel: {steps: [{event: Viewed}, {event: Paid, where: properties.total >= 2}]}`

// A viewer gets no rate that, subtracted from a total, would give a count under ten.
func TestViewerRates_RevealNoSmallRemainder(t *testing.T) {
	t.Parallel()
	api := newTestAPI(t)
	execTestSQL(t, api.server.db, `
		INSERT INTO events (sender, type, event, timestamp, received_at, stored_at)
		SELECT concat('user:', toString(number)), 'track', 'Left', now() - 300, now() - 300, now64(6) FROM numbers(24)`)
	config := &configstore.Config{}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(smallGroupConfigYAML), config))
	runTestBuild(t, api.server.db, config)
	api.server.currentConfig.Store(config)

	api.runResponseTests(t, viewerToken, []responseTest{
		{
			// 11 of the 13 buyers are large, and 2 are small.
			request:  "GET /v1/segments/buyers/portrait?tag=size",
			expected: []string{`{"value":"large","people":11,"members":10,"everyonePercent":44}`},
		},
		{
			// The rates of 12 and of 11 of the 25 members would leave 2.
			request: "GET /v1/segments/all/portrait?tag=kind",
			expected: []string{
				`{"value":"none","people":12,"members":10,"memberPercent":48,"everyonePercent":48,"lift":1}`,
				`{"value":"large","people":11,"members":10,"everyonePercent":44}`,
			},
		},
		{request: "GET /v1/segments/buyers/overlap/large", expected: []string{`"percents":[null,null]`}},
		{
			request:  "POST /v1/query",
			body:     `{"range":{"last":"7d"},"funnel":{"steps":[{"event":"Viewed"},{"event":"Left"}]}}`,
			expected: []string{`"20 of 20 convert"`},
		},
		{
			// The status of an applied Insight has the exact counts, so its rate reveals nothing more.
			request: "POST /v1/query",
			body: `{"range":{"last":"7d"},"audience":"segment('buyers')",` +
				`"funnel":{"steps":[{"event":"Viewed"},{"event":"Paid","where":"properties.total >= 2"}]}}`,
			expected: []string{`"10 of 10 (84.6%) convert"`},
		},
	})
}
