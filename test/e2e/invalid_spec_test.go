//go:build slow

package e2e

import (
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// TestInvalidSpec_NamesFieldAndFix checks that the error for an invalid spec names the field and, for a misspelling,
// suggests the correction.
func TestInvalidSpec_NamesFieldAndFix(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatTag("spend", spendSpec))
	for _, c := range []struct {
		object, manifest, reason string
		messageParts             []string
	}{
		{
			"segment/a", formatSegment("a", "tag('spned') > 5"),
			"MissingReference", []string{"spec.match", "column", `did you mean "spend"?`},
		},
		{
			"segment/b", formatSegment("b", "coutn('Paid') > 5"),
			"InvalidSpec", []string{"spec.match", "column 1", `did you mean "count"?`},
		},
		{
			"tag/c", formatTag("c", "aggregate: {function: Summ, of: properties.x}"),
			"InvalidSpec", []string{"spec.aggregate.function", `did you mean "Sum"?`},
		},
		{
			"tag/d", formatTag("d", "aggregate: {function: Count, wehre: trusted}"),
			"InvalidSpec", []string{"spec.aggregate.wehre", `did you mean "where"?`},
		},
		{
			"tag/e", formatTag("e", "aggregate: {function: Count, last: 999999999d}"),
			"InvalidSpec", []string{"spec.aggregate.last"},
		},
	} {
		// Offline validation and status give the same message.
		t.Run(c.object, func(t *testing.T) {
			p := p.WithTest(t)
			_, err := p.TryFootfall("validate",
				p.WriteTempFile("spend.yaml", formatTag("spend", spendSpec)),
				p.WriteTempFile("invalid.yaml", c.manifest))
			assert.Contains(t, err, c.messageParts...)

			assert.NoError(t, p.TryApply(c.manifest, "--validate=false"))
			p.WaitForCondition(c.object, "Ready", "False/"+c.reason)
			assert.Contains(t, p.Kubectl("get", c.object), c.messageParts...)
		})
	}

	// The API server rejects these three.
	assert.Contains(t, p.TryApply(formatTag("f", "aggregate: {function: Count, wehre: trusted}")),
		`unknown field "spec.aggregate.wehre"`)
	assert.Contains(t, p.TryApply(stack.FormatManifest("Segment", "g", "match: !segment('a')")),
		"quote an expression that starts with !")
	assert.Contains(t, p.TryApply(formatTag("h", "aggregate: {function: Count, last: 99999999999d}")),
		"spec.aggregate.last", "up to nine digits")

	assert.Equal(t, "invalid objects not failed",
		p.GetStatuses("segment/b", "tag/c", "tag/d", "tag/e").DescribeExcept(status.FailedStatus), "")
	assert.Equal(t, "waiting objects not in progress",
		p.GetStatuses("segment/a").DescribeExcept(status.InProgressStatus), "")
	p.WaitUntilReady("tag/spend")
	_, err := p.TryFootfall("build")
	assert.Contains(t, err, "tag/spend", "built", `segment/a: spec.match`, `did you mean "Sum"?`)
}

func TestInvalidSpec_CycleStallsOnlyItsMembers(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(
		formatTag("a", `groups: [{value: x, when: "has(tag('b'))"}]`),
		formatTag("b", `groups: [{value: x, when: "has(tag('a'))"}]`),
		formatSegment("dependent", "has(tag('a'))"),
		formatSegment("independent", "true"))
	assert.Contains(t, p.WaitForCondition("tag/a", "Stalled", "True/Cycle"), "tag/a uses tag/b, which uses tag/a")
	p.WaitForCondition("tag/b", "Stalled", "True/Cycle")
	p.WaitForCondition("segment/dependent", "Reconciling", "True/WaitingForDependency")
	p.WaitUntilReady("segment/independent")

	p.Apply(formatTag("b", `groups: [{value: x, when: "true"}]`))
	p.WaitUntilReady("tag/a", "tag/b", "segment/dependent")
}

func TestInvalidSpec_KeepsLastBuild(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.SendBatch("web", formatTrack("a", "Paid", "{}"))
	p.Apply(formatSegment("payers", "did('Paid')"))
	p.WaitUntilReady("segment/payers")
	p.Apply(formatSegment("payers", "did('Paid') and"))
	p.WaitForCondition("segment/payers", "Stalled", "True/InvalidSpec")
	assert.Equal(t, "member count in status", getMemberCount(p, "payers"), "1")
	assert.Equal(t, "members", p.Footfall("members", "payers"), "a")
	t.Run("names of the maximum length", func(t *testing.T) { checkMaxLengthNames(t, p.WithTest(t)) })
}

// checkMaxLengthNames applies, for each of three kinds, two objects whose names have the maximum length and differ only
// in the last character. Each must get a ConfigMap of its own.
func checkMaxLengthNames(t *testing.T, p *stack.Project) {
	const maxNameLength = 253
	var manifests, objects []string
	for _, suffix := range []string{"a", "b"} {
		// The ConfigMap's name is truncated near a dot, which only a letter or a digit may follow.
		name := strings.Repeat("n.", maxNameLength/2) + suffix
		manifests = append(manifests,
			formatTag(name, spendSpec),
			formatSegment(name, "!has(tag('"+name+"'))"),
			formatSource(name, "writeKey: "+suffix))
		objects = append(objects, "tag/"+name, "segment/"+name, "trackingconfig/"+name)
	}
	p.Apply(manifests...)
	p.WaitUntilReady(objects...)
	owners := strings.Fields(p.GetJSONPath("configmaps", "{.items[*].metadata.ownerReferences[*].name}"))
	owners = slices.DeleteFunc(owners, func(name string) bool { return len(name) != maxNameLength })
	assert.Equal(t, "ConfigMaps owned by those objects", len(owners), len(objects))
}
