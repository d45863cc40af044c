package validation

import (
	"testing"
)

// Validate reports a Dataset's unknown references, invalid analysis or forbidden table, with the line and field. In a
// Dataset, the source is a TrackingConfig, an index is a metric counted on the device, and a bucket is an experiment
// variant.
func TestValidate_Dataset(t *testing.T) {
	const header = "apiVersion: footfall.dev/v1alpha1\nmetadata: {name: web}\n"
	const lotterySpec = "source: web, page: lottery, range: {last: 30d}, bucket: properties.b, " +
		"indexes: [visit, ipv], tags: [age], analysis: {control: A, goal: ipv}"
	lottery := header + `kind: Dataset
spec: {` + lotterySpec + `}
---
` + header + `kind: TrackingConfig
spec:
  writeKey: web
  pages: [{name: lottery, path: /lottery, countVisit: true}, {name: home, path: /}]
  indexes: [{name: ipv, action: Navigate}, {name: taps, page: home, action: Click}]
---
` + formatTag("age", "trait: age")
	formatSuppliedDataset := func(table string) string {
		return header + "kind: Dataset\nspec: {range: {last: 1d}, table: " + table + "}\n"
	}
	const tableProblem = "4: Dataset/web: spec.table: " +
		"must be a table or a view in the Project's database whose name starts with supplied_"
	runCases(t, Options{}, map[string]testCase{
		"page reports": expectValid(lottery),
		"no such source": expectProblems(replaceFirst(lottery, "source: web", "source: wbe"),
			`4: Dataset/web: spec.source: there is no trackingconfig named "wbe"`),
		"no such page": expectProblems(replaceFirst(lottery, "page: lottery", "page: lotery"),
			`4: Dataset/web: spec.page: there is no page named "lotery" in source web; did you mean "lottery"?`),
		"index of another page": expectProblems(replaceFirst(lottery, "[visit,", "[taps,"),
			`4: Dataset/web: spec.indexes[0]: there is no index named "taps" on page lottery`),
		"no such tag": expectProblems(replaceFirst(lottery, "[age]", "[ages]"),
			`4: Dataset/web: spec.tags[0]: there is no tag named "ages"; did you mean "age"?`),
		"no such goal": expectProblems(replaceFirst(lottery, "goal: ipv", "goal: ipvs"),
			`4: Dataset/web: spec.analysis.goal: "ipvs" is not one of the dataset's indexes; did you mean "ipv"?`),
		"a name twice": expectProblems(replaceFirst(lottery, "[visit,", "[date,"),
			`4: Dataset/web: spec.indexes[0]: there is already a column named "date"`),
		"no bucket": expectProblems(replaceFirst(lottery, "bucket: properties.b, ", ""),
			"4: Dataset/web: spec.bucket: is needed for an analysis"),
		"a split without A": expectProblems(replaceFirst(lottery, "goal: ipv",
			"goal: ipv, split: {B: 1, C: 1}"), "4: Dataset/web: spec.analysis.split: must have the control"),
		"supplied table":            expectValid(formatSuppliedDataset("supplied_checkout")),
		"internal table":            expectProblems(formatSuppliedDataset("events"), tableProblem),
		"table in another database": expectProblems(formatSuppliedDataset("supplied_a.payroll"), tableProblem),
		"a system table":            expectProblems(formatSuppliedDataset("system.users"), tableProblem),
	})
}
