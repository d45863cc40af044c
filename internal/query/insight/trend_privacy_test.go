//go:build integration

package insight

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

func TestTrend_HidesTheSumOfFewPeople(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	events := newEvents("a", 10, "buy", 0)
	events = append(events, newEvents("b", 9, "buy", 24*time.Hour)...)
	events = append(events, newEvents("b", 9, "buy", 25*time.Hour)...)
	events = append(events, newEvents("c", 1, "buy", 72*time.Hour)...)
	events = append(events, newEvents("a", 1, "sell", 0)...)
	f.insertEvents(nil, events...)
	statusPolicy := PrivacyPolicy{MinGroupSize: 10}

	bought := f.executeWithPolicy(fourDayRange+"trend: {event: buy, measure: Sum, of: '7'}}", statusPolicy)
	var values []string
	for _, point := range bought.Series[0].Points[:3] {
		values = append(values, formatNumber(point.Value))
	}
	assert.DeepEqual(t, "sums of ten people, nine people and nobody", values, []string{"70", "", "0"})
	assert.Equal(t, "headline", bought.Headline, "sum of 203")

	sold := f.executeWithPolicy(fourDayRange+"trend: {event: sell, measure: Average, of: '7'}}", statusPolicy)
	assert.Equal(t, "average of one person", formatNumber(sold.Series[0].Total), "")
	assert.Equal(t, "headline", sold.Headline, "too few people to show")
}

func TestTrend_SubtractionRevealsNoHiddenSum(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	f.insertEvents(nil, slices.Concat(
		newEvents("a", 10, "buy", 0),
		newEvents("a", 11, "buy", 24*time.Hour),
		newEvents("b", 1, "buy", 48*time.Hour),
		newEvents("a", 10, "sell", 0),
		newEvents("b", 1, "refund", 0),
	)...)
	statusPolicy := PrivacyPolicy{MinGroupSize: 10}

	byDay := f.executeWithPolicy(fourDayRange+"trend: {event: buy, measure: Sum, of: '7'}}", statusPolicy)
	var values []string
	for _, point := range byDay.Series[0].Points[:3] {
		values = append(values, formatNumber(point.Value))
	}
	assert.DeepEqual(t, "sums of ten people, eleven people and one person", values, []string{"", "77", ""})
	assert.Equal(t, "headline", byDay.Headline, "sum of 154")

	byEvent := f.executeWithPolicy(
		fourDayRange+`trend: {where: "event != 'buy'", measure: Sum, of: '7', breakdown: event}}`, statusPolicy)
	assert.Equal(t, "total of the series of ten people", formatNumber(byEvent.Series[0].Total), "70")
	assert.Equal(t, "total of the series of one person", formatNumber(byEvent.Series[1].Total), "")
	assert.Equal(t, "headline with a breakdown", byEvent.Headline, "too few people to show")
}

// A value that too few people have is counted as another value.
func TestTrend_CountsPeopleOfRareValueAsOther(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	var events []testEvent
	for i := range 33 {
		events = append(events, testEvent{
			sender:     fmt.Sprint("user:", i),
			name:       "a",
			timestamp:  f.view.Now.AddDate(0, 0, -i%7),
			properties: fmt.Sprintf(`{"plan":%d}`, i/15),
		})
	}
	f.insertEvents(nil, events...)
	query := f.compileQuery(f.parseSpec("{range: {last: 7d}, trend: {measure: People, breakdown: properties.plan}}"))
	result, err := Execute(t.Context(), f.view, query, PrivacyPolicy{MinGroupSize: 10})
	assert.NoError(t, err)
	var totals []string
	for _, series := range result.Series {
		totals = append(totals, formatGroupName(series.BreakdownGroup)+"="+formatNumber(series.Total))
	}
	f.assertEqual("totals", totals, []string{"0=15", "1=15", "other=3"})
}
