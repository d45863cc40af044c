//go:build integration

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/stack"
)

// spendSpec is the spec of a tag that sums the total of each person's Paid events.
const spendSpec = "aggregate: {event: Paid, function: Sum, of: properties.total}"

// lotterySourceSpec and lotteryDatasetSpec define an A/B experiment on one page, whose goal, the metric that the
// analysis compares, is the index named won. An index is a counter that the SDK computes in the page, and a bucket is a
// variant of the experiment.
const (
	lotterySourceSpec = `writeKey: web
pages: [{name: lottery, path: /lottery, countVisit: true}]
indexes: [{name: won, action: Click, value: Once}, {name: balance, action: Click}]`
	lotteryDatasetSpec = `source: web
page: lottery
range: {last: 7d}
bucket: properties.bucket
indexes: [won, balance]
tags: [plan]
analysis: {control: A, goal: won}`
)

func formatTag(name, spec string) string { return stack.FormatManifest("TagDefinition", name, spec) }

func formatRule(name, spec string) string { return stack.FormatManifest("CEPRule", name, spec) }

func formatInsight(name, spec string) string { return stack.FormatManifest("Insight", name, spec) }

// formatSource returns the manifest of a TrackingConfig, which defines a source of events and its write key.
func formatSource(name, spec string) string {
	return stack.FormatManifest("TrackingConfig", name, spec)
}

func formatSegment(name, match string) string {
	return stack.FormatManifest("Segment", name, fmt.Sprintf("match: %q", match))
}

// formatLiveSegment returns the manifest of a Segment that is updated between builds. extraSpec may be empty.
func formatLiveSegment(name, match, extraSpec string) string {
	return stack.FormatManifest("Segment", name, fmt.Sprintf("match: %q\nrefresh: Live\n%s", match, extraSpec))
}

// formatTagTemplate returns the manifest of a TagTemplate. Each item of extraFields is one further line of its spec.
func formatTagTemplate(name, sql string, extraFields ...string) string {
	lines := slices.Concat(extraFields, []string{fmt.Sprintf("sql: %q", sql)})
	return stack.FormatManifest("TagTemplate", name, strings.Join(lines, "\n"))
}

// formatPaidRule returns a CEPRule named paid, which sends a message to the Destination crm for each Paid event.
func formatPaidRule() string {
	return formatRule("paid", "steps: [{name: paid, event: Paid}]\nwithin: 1h\noutputs: [{destination: crm}]")
}

// readReferenceManifests returns the YAML documents of api.yaml, the reference manifest in the shared data directory.
func readReferenceManifests(t *testing.T) []string {
	t.Helper()
	return strings.Split(readFile(t, shared.RequirePath(t, "api.yaml")), "\n---\n")
}

// findReferenceManifests returns the documents of the reference manifest that have the given names, in that order.
func findReferenceManifests(t *testing.T, names ...string) []string {
	t.Helper()
	documents := readReferenceManifests(t)
	var found []string
	for _, name := range names {
		for _, document := range documents {
			if strings.Contains(document, "metadata: {name: "+name+"}") {
				found = append(found, document)
			}
		}
	}
	assert.Equal(t, "number of reference manifests found", len(found), len(names))
	return found
}
