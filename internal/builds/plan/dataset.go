package plan

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

const (
	// pageReportEvent is the name of the event in which the SDK sends a page's indexes, which are named metrics such as
	// a count of clicks.
	pageReportEvent = "Page Report"
	// maxDatasetNameLength bounds the name of the dataset's view.
	maxDatasetNameLength = 63
)

var (
	// suppliedTablePattern matches the names of the tables that a user may supply to a Dataset. It matches none of
	// Footfall's own tables, and none in another database. So the author of a Dataset can read only a table that was
	// deliberately given such a name.
	suppliedTablePattern = regexp.MustCompile(`^supplied_\w+$`)
	columnNamePattern    = regexp.MustCompile(`^\w[\w.-]*$`)
)

// Experiment is the compiled spec of a Dataset, which has one row for each person, day and bucket. A bucket is a
// variant of the experiment.
type Experiment struct {
	Range Range
	// Table, if it is set, names a table of the user's that is read instead of events.
	Table string
	// Source and Page, if they are set, restrict the events to one TrackingConfig and to one of its pages.
	Source, Page string
	// Exposure selects the events that put a person in a bucket. It is nil if Table is set.
	Exposure *Selection
	// UsesPageReports is true if Exposure is the default, which selects the SDK's page reports.
	UsesPageReports bool
	// Bucket gives an exposure event's bucket, or is nil.
	Bucket *expr.Node
	// Analysis is nil if the dataset has no statistical analysis.
	Analysis *v1alpha1.Analysis
	Indexes  []Index
	// Tags names the tags that are added as columns.
	Tags []string
}

// Index is a metric column of a dataset: the sum of Value over the events that Events selects.
type Index struct {
	Name  string
	Value *expr.Node
	// Events is nil if the index sums over the exposure events.
	Events *Selection
}

// IndexNames returns the name of each of e.Indexes.
func (e *Experiment) IndexNames() []string {
	var names []string
	for _, index := range e.Indexes {
		names = append(names, index.Name)
	}
	return names
}

// CompileDataset compiles a Dataset. The error joins one error for each invalid field.
func CompileDataset(entry configstore.Entry[v1alpha1.DatasetSpec], zone *time.Location) (*Definition, error) {
	spec := entry.Spec
	c := newCompiler(buildstore.Ref{Kind: KindDataset, Name: entry.Name}, entry.BuildRequest, "", zone)
	c.Suspended = spec.Suspend
	spec.Suspend = false
	c.Digest = digest.HashJSON(entry.UID, spec)
	if strings.Contains(entry.Name, ".") || len(entry.Name) > maxDatasetNameLength {
		c.addErrorf("metadata.name", "names a table, so it may have up to %d characters and no dot", maxDatasetNameLength)
	}
	c.Experiment = &Experiment{
		Range:    c.compileRange(spec.Range),
		Table:    spec.Table,
		Source:   spec.Source,
		Page:     spec.Page,
		Analysis: spec.Analysis,
		Tags:     spec.Tags,
	}
	if spec.Table != "" {
		c.validateSuppliedTable(spec)
	} else {
		c.compileExposure(spec)
	}
	c.compileColumns(spec)
	if spec.Analysis != nil {
		c.validateAnalysis(spec.Analysis)
	}
	return c.finish()
}

// validateSuppliedTable checks the spec of a dataset that reads spec.Table.
func (c *compiler) validateSuppliedTable(spec v1alpha1.DatasetSpec) {
	if !suppliedTablePattern.MatchString(spec.Table) {
		c.addErrorf("spec.table",
			"must be a table or a view in the Project's database whose name starts with supplied_, such as supplied_checkout")
	}
	if spec.Source != "" || spec.Page != "" || spec.Exposure != nil || spec.Bucket != "" || spec.Events != nil {
		c.addErrorf("spec.table", "cannot be combined with source, page, exposure, bucket or events; remove those")
	}
}

// compileExposure compiles the exposure and the bucket of a dataset that reads events. It also adds spec.Tags to
// c.References, which a dataset with a supplied table does not do, since its tags are columns of that table.
func (c *compiler) compileExposure(spec v1alpha1.DatasetSpec) {
	exposure := v1alpha1.Selection{Event: pageReportEvent}
	if spec.Exposure != nil {
		exposure = *spec.Exposure
	} else if spec.Source == "" {
		c.addErrorf("spec.source", "is needed, unless there is an exposure or a table")
	}
	c.Experiment.UsesPageReports = spec.Exposure == nil
	c.Experiment.Exposure = c.compileSelection("spec.exposure", exposure)
	c.Experiment.Bucket = c.compileOptional("spec.bucket", spec.Bucket, expr.CompileValue, expr.EventScope)
	if spec.Analysis != nil && spec.Bucket == "" {
		c.addErrorf("spec.bucket", "is needed for an analysis, as in properties.bucket")
	}
	for i, tag := range spec.Tags {
		c.References = append(c.References, Reference{
			Ref:      buildstore.Ref{Kind: expr.InputTag, Name: tag},
			Location: fmt.Sprintf("spec.tags[%d]", i),
		})
	}
}

// compileColumns fills in c.Experiment.Indexes, and checks that every index and tag has a valid, unique column name.
func (c *compiler) compileColumns(spec v1alpha1.DatasetSpec) {
	columnNames := []string{"date", "user_id", "bucket_id", "person"}
	addColumnName := func(field, name string) {
		if !columnNamePattern.MatchString(name) {
			c.addErrorf(field, "%q cannot name a column; use letters, digits, _, - and .", name)
		} else if slices.Contains(columnNames, name) {
			c.addErrorf(field, "there is already a column named %q", name)
		}
		columnNames = append(columnNames, name)
	}
	properties := &expr.Node{Op: expr.OpVariable, Type: expr.TypeDynamic, Value: "properties"}
	for i, name := range spec.Indexes {
		addColumnName(fmt.Sprintf("spec.indexes[%d]", i), name)
		c.Experiment.Indexes = append(c.Experiment.Indexes, Index{
			Name:  name,
			Value: &expr.Node{Op: expr.OpField, Type: expr.TypeDynamic, Value: name, Args: []*expr.Node{properties}},
		})
	}
	for i, index := range spec.Events {
		field := fmt.Sprintf("spec.events[%d]", i)
		addColumnName(field+".name", index.Name)
		c.Experiment.Indexes = append(c.Experiment.Indexes, Index{
			Name:   index.Name,
			Value:  c.compileNumber(field+".of", "an index", cmp.Or(index.Of, "1"), expr.EventScope),
			Events: c.compileSelection(field, index.Selection),
		})
	}
	for i, name := range spec.Tags {
		addColumnName(fmt.Sprintf("spec.tags[%d]", i), name)
	}
}

// validateAnalysis checks that the goal is one of the indexes, and that the split, if any, is usable. The goal is the
// metric that an A/B analysis compares.
func (c *compiler) validateAnalysis(spec *v1alpha1.Analysis) {
	if names := c.Experiment.IndexNames(); !slices.Contains(names, spec.Goal) {
		c.addErrorf("spec.analysis.goal", "%q is not one of the dataset's indexes%s",
			spec.Goal, suggest.FormatHint(spec.Goal, names))
	}
	buckets := slices.Sorted(maps.Keys(spec.Split))
	if len(buckets) > 0 && (len(buckets) < 2 || !slices.Contains(buckets, spec.Control)) {
		c.addErrorf("spec.analysis.split", "must have the control, %q, and at least one other bucket", spec.Control)
	}
	for _, bucket := range buckets {
		if spec.Split[bucket] < 1 {
			c.addErrorf("spec.analysis.split", "the weight of %q must be 1 or more", bucket)
		}
	}
}
