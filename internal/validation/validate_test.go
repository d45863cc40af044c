package validation

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"footfall.dev/footfall/test/assert"
)

// TestValidate_Samples checks that the manifests in config/samples are valid.
func TestValidate_Samples(t *testing.T) {
	report, err := Validate(t.Context(), []string{"../../config/samples"}, Options{})
	assert.NoError(t, err)
	assert.AtLeast(t, "objects", report.Objects, 8)
	assert.DeepEqual(t, "problems", report.Problems, []Problem{})
}

// Validate reports, without a cluster, what the Kubernetes API server would reject: schema, rules and metadata.
func TestValidate_APIServerChecks(t *testing.T) {
	a := formatSegment("a", "did('x')")
	runCases(t, Options{}, map[string]testCase{
		"defaults and rules on oldSelf": expectValid(formatProject("a", "timeZone: Asia/Tokyo", "builds:")),
		"status is dropped":             expectValid(replaceFirst(a, "spec:", "status: {members: many}\nspec:")),
		"misspelt required field": expectProblems(replaceFirst(a, "match", "mtach"),
			`5: Segment/a: spec.mtach: unknown field; did you mean "match"?`),
		"misspelt choice": expectProblems(formatTag("a", "agregate: {function: Count}"),
			"5: TagDefinition/a: spec.agregate: unknown field"),
		"spec not indented": expectProblems(replaceFirst(a, "  match", "match"),
			"5: Segment/a: match: unknown field; it belongs under spec"),
		"aggregate not indented": expectProblems(formatTag("a", "aggregate:", "function: Count"),
			"6: TagDefinition/a: spec.function: unknown field; it belongs under spec.aggregate"),
		"missing field": expectProblems(formatTag("a", "groups:", "- value: x"),
			"6: TagDefinition/a: spec.groups[0].when: is required"),
		"two choices": expectProblems(formatTag("a", countAggregate, "asof: x", `groups: [{value: x, when: "true"}]`),
			"4: TagDefinition/a: spec: exactly one of", "6: TagDefinition/a: spec.asof: unknown field"),
		"rule on a field": expectProblems(formatTag("a", "aggregate: {function: Count, last: 99999999999d}"),
			"5: TagDefinition/a: spec.aggregate.last: must be a whole number of up to nine digits"),
		"rule on the object": expectProblems(formatManifest("TrackingConfig", "import", "writeKey: k"),
			"1: TrackingConfig/import: the name import is kept"),
		"pattern": expectProblems(formatManifest("TrackingConfig", "a", "writeKey: a b"),
			`5: TrackingConfig/a: spec.writeKey: "a b" should match`),
		"bounds": expectProblems(formatTag("a", countAggregate, "path: [a]"),
			"6: TagDefinition/a: spec.path: should have at least 3 items"),
		"wrong types": expectProblems(formatTag("a", "aggregate: Count", "path: a", `suspend: "true"`),
			"5: TagDefinition/a: spec.aggregate: must be a mapping", "6: TagDefinition/a: spec.path: must be a list",
			"7: TagDefinition/a: spec.suspend: must be true or false, not a quoted string"),
		"quantity": expectProblems(formatProject("a", "api: {resources: {limits: {cpu: 0.5}}}"),
			"5: Project/a: spec.api.resources.limits.cpu: must be a string"),
		"bad unit": expectProblems(formatProject("a", "api: {resources: {limits: {memory: 1GB}}}", "timeZone: Mars"),
			`5: Project/a: spec.api.resources.limits.memory: "1GB" is not a quantity`, "6: Project/a: spec.timeZone: "),
		"bad time": expectProblems(formatSegment("a, creationTimestamp: soon", "did('x')"),
			"3: Segment/a: metadata: parsing time"),
		"overflow": expectProblems(formatProject("a", "api: {replicas: 99999999999}"),
			"5: Project/a: spec.api.replicas: must be a whole number within"),
		"bad name": expectProblems(formatSegment("A_b", "did('x')"),
			`3: Segment/A_b: metadata.name: "A_b" is not valid: a lowercase RFC 1123 subdomain`),
		"no name": expectProblems(formatManifest("TrackingConfig", "", "writeKey: k"),
			"3: TrackingConfig: metadata.name: is required"),
		"label": expectProblems(formatSegment("a, labels: {a.b/c: 2}", "did('x')"),
			"3: Segment/a: metadata.labels.a.b/c: must be a string"),
		"version": expectProblems(replaceFirst(a, "v1alpha1", "v1"),
			`1: Segment/a: apiVersion: "footfall.dev/v1" is not known; did you mean`),
		"group": expectProblems(replaceFirst(a, "footfall.dev", "footfal.io"), "1: Segment/a: apiVersion: "),
		"no group": expectProblems(replaceFirst(a, "apiVersion", "apiversion"),
			"1: Segment/a: apiVersion: is required"),
		"kind": expectProblems(replaceFirst(a, "Segment", "segmnet"),
			`2: segmnet/a: kind: "segmnet" is not one of`),
		"other groups": expectValid(a +
			"apiVersion: tekton.dev/v1alpha1\nkind: Project\nspec: {}\n---\nresources: [a.yaml]\n---\n" +
			"- a\n---\n# nothing\n---\n{{- if .Values.on }}\nkind: ConfigMap\n"),
	})
}

// Validate reports what the operator would reject: invalid values, missing references, cycles and duplicates.
func TestValidate_OperatorChecks(t *testing.T) {
	dependent := formatSegment("user", "tag('spend') > 1")
	formatSource := func(name, key string) string { return formatManifest("TrackingConfig", name, key) }
	runCases(t, Options{Namespace: "shop"}, map[string]testCase{
		"zone": expectProblems(formatProject("a", "timeZone: Mars"),
			`5: Project/a: spec.timeZone: "Mars" is not an IANA time zone`),
		"every invalid field": expectProblems(formatTag("a", "asOf: soon", "suspend: 1", "aggregate:",
			"  function: Summ", "  wehre: x", "  last: 1y"),
			"5: TagDefinition/a: spec.asOf: ", "6: TagDefinition/a: spec.suspend: ",
			"8: TagDefinition/a: spec.aggregate.function: ",
			"9: TagDefinition/a: spec.aggregate.wehre: ", "10: TagDefinition/a: spec.aggregate.last: "),
		"every missing name": expectProblems(formatTag("spend", countAggregate)+
			formatSegment("a", "tag('spned') > 1 && segment('b')")+formatSegment("c", "segment('a')"),
			`11: Segment/a: spec.match: column 5: there is no tag named "spned"; did you mean "spend"?`,
			`11: Segment/a: spec.match: column 29: there is no segment named "b"`),
		"a cycle, once": expectProblems(formatSegment("a", "segment('b')")+formatSegment("b", "segment('a')")+
			formatSegment("c", "segment('a')"),
			"5: Segment/a: spec.match: column 9: a cycle: segment/a uses segment/b, which uses segment/a"),
		"uses an invalid tag": expectProblems(formatTag("spend", "aggregate: {function: Summ}")+dependent,
			"5: TagDefinition/spend: "),
		"uses a misspelt kind": expectProblems(formatManifest("Tag", "spend", countAggregate)+dependent,
			"2: Tag/spend: kind: "),
		"uses a misspelt name": expectProblems(formatTag("Spend", countAggregate)+dependent,
			"3: TagDefinition/Spend: metadata.name: "),
		"uses an unreadable tag": expectProblems(formatTag("spend", "\tgroups:")+dependent,
			"5: this line is indented with a tab"),
		"the default namespace": expectValid(formatTag("spend, namespace: shop", countAggregate) + dependent),
		"another namespace": expectProblems(formatTag("spend, namespace: other", countAggregate)+dependent,
			"11: Segment/user: spec.match: "),
		"twice": expectProblems(formatProject("a")+formatProject("a"),
			"10: Project/a: metadata.name: is already taken by Project/a at <stdin>:1"),
		"two Projects": expectProblems(formatProject("a")+formatProject("b")+
			formatProject("c, namespace: other"), "8: Project/b: a namespace has one Project"),
		"one key": expectProblems(formatSource("a", "writeKey: k")+formatSource("b", "writeKey: k"),
			"11: TrackingConfig/b: spec.writeKey: is already the key of TrackingConfig/a"),
		"one secret key": expectProblems(formatSource("a", "writeKeySecretRef: {name: s, key: k}")+
			formatSource("b", "writeKeySecretRef: {name: s, key: k}"),
			"11: TrackingConfig/b: spec.writeKeySecretRef: is already the key of"),
	})
	runCases(t, Options{Partial: true}, map[string]testCase{
		"partial": expectValid(dependent),
		"partial cycle": expectProblems(formatSegment("a", "segment('gone') && segment('a')"),
			"5: Segment/a: spec.match: column 28: a cycle"),
	})
}

// TestValidate_UnquotedNot checks that an expression that starts with an unquoted !, which YAML reads as a tag, is
// reported.
func TestValidate_UnquotedNot(t *testing.T) {
	cases := map[string]testCase{
		"quoted":     expectValid(formatSegment("a", `"!segment('b')"`)),
		"folded":     expectValid(formatSegment("a", ">-\n    !segment('b')")),
		"YAML's tag": expectValid(formatSegment("a", "!!str did('x') # match: !no")),
		"where": expectProblems(formatTag("a", "aggregate: {event: é, where: ! trusted, function: Count}"),
			"5: TagDefinition/a: spec.aggregate.where: "+unquotedNotMessage),
		"flow, last": expectProblems(formatTag("a", "groups: [{value: x, when: !segment('b')}]"),
			"5: TagDefinition/a: spec.groups[0].when: "+unquotedNotMessage),
		"flow, first": expectProblems(formatTag("a", "groups: [{when: !segment('b'), value: x}]"),
			"5: TagDefinition/a: spec.groups[0].when: "+unquotedNotMessage),
		"flow, commas": expectProblems(formatTag("a", "groups: [{when: !did('b', '7d'), value: x}]"),
			"5: "+unquotedNotMessage),
	}
	for _, match := range []string{
		"!segment('b')", "! segment('b')", `!segment("b")`, "!segment('b') && did('x')", "!did('Order Line', '7d')",
		"\n    ! segment('b')", "&anchor ! segment('b')", "!(did('a') || did('b'))",
	} {
		cases[match] = expectProblems(formatSegment("a", match), "5: Segment/a: spec.match: "+unquotedNotMessage)
	}
	runCases(t, Options{Partial: true}, cases)
}

// Validate accepts the encodings and YAML syntax that kubectl does, and reports each mistake with its line.
func TestValidate_YAMLParsing(t *testing.T) {
	a := formatSegment("a", "did('x')")
	unquotedNot := a + formatSegment("b", "! did('é')")
	const unquotedNotProblem = "11: Segment/b: spec.match: " + unquotedNotMessage
	encodeUTF16 := func(bom unicode.BOMPolicy) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, bom).NewEncoder().String(unquotedNot)
		assert.NoError(t, err)
		return encoded
	}
	const objectJSON = `{"apiVersion": "footfall.dev\/v1alpha1", "kind": "Segment", ` +
		`"metadata": {"name": "a"}, "spec": {"match": "true"}}`
	aliasBomb := "l0: &l0 " + strings.Repeat("x", 1000)
	for i := 1; i < 30; i++ {
		aliasBomb += fmt.Sprintf("\nl%d: &l%[1]d [*l%d, *l%[2]d]", i, i-1)
	}
	runCases(t, Options{}, map[string]testCase{
		"byte-order mark": expectProblems("\ufeff"+unquotedNot, unquotedNotProblem),
		"CRLF":            expectProblems(strings.ReplaceAll(unquotedNot, "\n", "\r\n"), unquotedNotProblem),
		"CR": expectProblems(strings.ReplaceAll(unquotedNot, "\n", "\r"),
			"1: kubectl would read only the start"),
		"UTF-16":              expectProblems(encodeUTF16(unicode.UseBOM), unquotedNotProblem),
		"UTF-16 with no mark": expectProblems(encodeUTF16(unicode.IgnoreBOM), "1: the file has NUL bytes"),
		"Latin-1": expectProblems(formatSegment("a", "did('Caf\xe9')"),
			"5: Segment/a: spec.match: has bytes that are not UTF-8"),
		"dates and times": expectValid(formatProject("a", "builds: {at: 02:00}") +
			formatTag("a", countAggregate, "asOf: 2011-12-09", "suspend: yes")),
		"yes": expectProblems(formatTag("a", `groups: [{value: yes, when: "true"}]`),
			`5: TagDefinition/a: spec.groups[0].value: `+
				`must be a string, which is not how YAML reads yes; quote it: "yes"`),
		"no-break space": expectProblems(replaceFirst(a, "kind: ", "kind:\u00a0"), "2: "+noBreakSpaceMessage),
		"no-break indent": expectProblems(replaceFirst(a, "  match", "\u00a0 match"),
			"5: Segment/a: \u00a0 match: "+noBreakSpaceMessage),
		"no space after colons": expectProblems("apiVersion:footfall.dev/v1alpha1\nkind:Segment",
			"1: YAML reads this document as a single string"),
		"key twice": expectProblems(formatTag("a", countAggregate, countAggregate),
			"6: TagDefinition/a: spec.aggregate: is also set on line 5"),
		"no separator": expectProblems(replaceFirst(a, "---\n", "apiVersion: v1\nkind: Secret\n"),
			"6: a second apiVersion"),
		"content after separator": expectProblems(a+"--- a\n", "7: kubectl allows only a comment after ---"),
		"empty documents": expectProblems("---\n---\n\n--- # a\n---\n"+formatSegment("a", "1"),
			"10: Segment/a: spec.match: "),
		"bad indentation": expectProblems(a+formatTag("a", "aggregate:", "    function: Count", "  event: x"),
			"13: not valid YAML: did not find expected key"),
		"colon": expectProblems(formatSegment("a", "did('a: b')"),
			"5: not valid YAML: mapping values are not allowed"),
		"commas in braces": expectProblems(formatTag("a", "groups: [{when: did('b', '7d'), value: x}]"),
			"5: not valid YAML: did not find expected ','"),
		"anchors": expectValid(formatTag("a", "groups:", `- &first {value: x, when: "true"}`,
			"- {<<: *first, value: z}")),
		"alias bomb": expectProblems(replaceFirst(a, "---", aliasBomb), "1: its aliases add over 1 MiB"),
		"alias loop": expectProblems(formatSegment("a", "&a [*a]"), "1: its aliases add over 1 MiB"),
		"huge document": expectProblems(formatSegment("a", strings.Repeat("x", maxDocumentBytes)),
			"1: the document is over 4 MiB"),
		"JSON stream": expectProblems(objectJSON+"\n"+replaceFirst(objectJSON, `\/`, "/"),
			"2: Segment/a: metadata.name: is already taken"),
		"list": expectProblems("apiVersion: v1\nkind: List\nitems:\n- kind: Secret\n- "+
			strings.ReplaceAll(replaceFirst(formatSegment("a", "1"), "---\n", ""), "\n", "\n  "),
			"9: Segment/a: spec.match: "),
	})
}

// TestValidate_Paths checks which files are read: directories recursively, without hidden files or other extensions,
// and each named file once, whatever its extension.
func TestValidate_Paths(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"a.yaml":                   formatSegment("a", "segment('b')"),
		"deep/er/b.YML":            formatSegment("b", "did('x')"),
		"other/kustomization.yaml": "resources: []",
		".hidden.yaml":             formatSegment("a", ""),
		".git/c.yaml":              formatSegment("a", ""),
		"notes.txt":                formatSegment("c", "did('x')"),
	} {
		path := filepath.Join(root, name)
		assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o750))
		assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	t.Chdir(root)

	report, err := Validate(t.Context(), []string{".", filepath.Join(root, "a.yaml"), "notes.txt"}, Options{})
	assert.NoError(t, err)
	assert.DeepEqual(t, "report", report, Report{Objects: 3, Problems: []Problem{}})

	for path, expectedErr := range map[string]string{"other": "found no object", "absent": "no such file"} {
		_, err := Validate(t.Context(), []string{path}, Options{})
		assert.Contains(t, err, expectedErr)
	}
}

// Input of more than maxFileBytes is rejected.
func TestValidate_OversizedInput(t *testing.T) {
	stdin := strings.NewReader(strings.Repeat("#", maxFileBytes+1))
	_, err := Validate(t.Context(), []string{stdinPath}, Options{Stdin: stdin})
	assert.Contains(t, err, "is over 64 MiB")
}
