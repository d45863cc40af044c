package api

import (
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// tagEntry is the name and the last valid spec of a TagDefinition, as the operator publishes them to the workers.
type tagEntry = configstore.Entry[v1alpha1.TagDefinitionSpec]

// listTags returns each tag with the statistics of its last successful build.
func (r *aggregateRequest) listTags() (any, error) {
	summarizer := r.newSummarizer(r.project.Zone)
	tags := []wire.Tag{}
	for _, entry := range r.config.Tags {
		tags = append(tags, r.describeTag(summarizer, entry))
	}
	return wire.TagList{Tags: tags}, nil
}

// getTag returns one tag with its statistics and, if it has been built, the distribution of its values.
func (r *aggregateRequest) getTag() (any, error) {
	name := r.PathValue("name")
	if err := r.checkExists(buildstore.Ref{Kind: expr.InputTag, Name: name}); err != nil {
		return nil, err
	}
	entry := r.config.Tags[slices.Index(configstore.ListEntryNames(r.config.Tags), name)]
	tag := r.describeTag(r.newSummarizer(r.project.Zone), entry)
	build := r.getTagBuild(name)
	if build.RunID == 0 {
		return tag, nil
	}
	distributions, err := r.catalog.LoadDistributions(r.Context(), build)
	if err != nil {
		return nil, err
	}
	countPeople := func(people bitmap.Set) wire.PeopleCounts { return wire.PeopleCounts{People: people.Count()} }
	tag.Distribution = new(convertDistribution(entry, distributions[0], countPeople))
	return tag, nil
}

// describeTag returns the response form of the tag entry, with its statistics and no distribution. If r.Rounded is
// true, it omits the minimum, the maximum and the sum.
func (r *aggregateRequest) describeTag(summarizer objectSummarizer, entry tagEntry) wire.Tag {
	summary, build := summarizer.summarizeObject(expr.InputTag, entry.Name)
	stats := build.TagStats
	// Other requests share the build's slice.
	stats.TopValues = slices.Clone(stats.TopValues)
	for i, topValue := range stats.TopValues {
		stats.TopValues[i].Name = entry.Spec.FullName(topValue.Value)
	}
	if r.Rounded {
		// These figures are exact, so their change between two builds can be one person's value.
		stats.Min = ""
		stats.Max = ""
		stats.Sum = ""
	}
	return wire.Tag{
		ObjectSummary: summary,
		Path:          entry.Spec.Path,
		FullName:      entry.Spec.FullName(),
		TagStats:      stats,
		Warnings:      r.listBuildWarnings(build),
	}
}

// convertDistribution converts the histogram of tag to its response form. countPeople converts each set of people.
func convertDistribution(
	tag tagEntry, histogram catalog.Distribution, countPeople func(bitmap.Set) wire.PeopleCounts,
) wire.Distribution {
	distribution := wire.Distribution{
		Tag:          tag.Name,
		Ranges:       histogram.HasRanges,
		Slices:       []wire.DistributionSlice{},
		PeopleCounts: countPeople(histogram.People),
	}
	for _, bin := range histogram.Bins {
		slice := wire.DistributionSlice{From: bin.From, Below: bin.Below, PeopleCounts: countPeople(bin.People)}
		if !histogram.HasRanges {
			value := wire.FormatValue([]byte(bin.Value))
			slice.Value = &value
			slice.FullName = tag.Spec.FullName(value)
		}
		distribution.Slices = append(distribution.Slices, slice)
	}
	return distribution
}
