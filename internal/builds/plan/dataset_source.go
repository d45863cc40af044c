package plan

import (
	"fmt"
	"maps"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/buildstore"
)

// ResolveSource checks that the TrackingConfig which a dataset names as its source is in capturesByName.
// It also checks that the TrackingConfig has the dataset's page and indexes (metrics that the SDK reports). For
// the first that is missing, it sets d.UnresolvedReason, which blocks the build. It does nothing to any other kind of
// definition. d.Experiment is the compiled Dataset, and a Capture is the part of a TrackingConfig that lists its pages
// and indexes. An index is checked only if it comes from page reports, and not if the Dataset computes it from events.
func (d *Definition) ResolveSource(capturesByName map[string]v1alpha1.Capture) {
	experiment := d.Experiment
	if experiment == nil || experiment.Source == "" {
		return
	}
	sourceRef := buildstore.Ref{Kind: KindSource, Name: experiment.Source}
	d.markIfMissing("spec.source", sourceRef, slices.Sorted(maps.Keys(capturesByName)), "")

	capture := capturesByName[experiment.Source]
	scopeSuffix := " in source " + experiment.Source
	if experiment.Page != "" {
		var pageNames []string
		for _, page := range capture.Pages {
			pageNames = append(pageNames, page.Name)
		}
		d.markIfMissing("spec.page", buildstore.Ref{Kind: KindPage, Name: experiment.Page}, pageNames, scopeSuffix)
		scopeSuffix = " on page " + experiment.Page
	}
	if !experiment.UsesPageReports {
		return
	}
	reportedIndexes := listReportedIndexes(capture, experiment.Page)
	for i, index := range experiment.Indexes {
		if index.Events == nil {
			indexRef := buildstore.Ref{Kind: KindIndex, Name: index.Name}
			d.markIfMissing(fmt.Sprintf("spec.indexes[%d]", i), indexRef, reportedIndexes, scopeSuffix)
		}
	}
}

// markIfMissing marks d as unresolved if ref.Name is not in knownNames. It keeps an earlier reason if d has one.
// scopeSuffix follows the name in the message, and says where it was looked for.
func (d *Definition) markIfMissing(field string, ref buildstore.Ref, knownNames []string, scopeSuffix string) {
	if d.UnresolvedReason != "" || slices.Contains(knownNames, ref.Name) {
		return
	}
	d.markUnresolved(BlockMissingReference, ref, fmt.Errorf("%s: there is no %s named %q%s%s",
		field, ref.Kind, ref.Name, scopeSuffix, suggest.FormatHint(ref.Name, knownNames)))
}

// listReportedIndexes returns the names of the indexes that capture reports for the page pageName, or for any page if
// pageName is empty.
func listReportedIndexes(capture v1alpha1.Capture, pageName string) []string {
	var names []string
	countsVisits := func(page v1alpha1.Page) bool {
		return page.CountVisit && (pageName == "" || page.Name == pageName)
	}
	if slices.ContainsFunc(capture.Pages, countsVisits) {
		names = append(names, "visit")
	}
	for _, index := range capture.Indexes {
		if pageName == "" || index.Page == "" || index.Page == pageName {
			names = append(names, index.Name)
		}
	}
	return names
}
