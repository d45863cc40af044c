// Package configstore defines the ConfigMaps through which the operator passes specs to the workers.
//
// The operator publishes each valid object as one ConfigMap that holds an Entry. An invalid edit is not published, so
// the ConfigMap always has the object's last valid spec. Workers never read the custom resources: they use package
// configwatch, which assembles a namespace's entries into a Config.
package configstore

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	// KindLabel is the label of every published ConfigMap. Its value is the kind of the published object.
	KindLabel = "footfall.dev/config"
	// VersionsPath is the path, on an ingest Pod's metrics port, of a JSON object that maps the name of each
	// TrackingConfig to the Entry.Version that the Pod serves.
	VersionsPath = "/versions"

	// dataKey is the key of the JSON-encoded Entry in a ConfigMap's data.
	dataKey = "config.json"
)

// Config holds the entries that are published in one namespace. Each list is sorted by name. Sources holds the
// TrackingConfigs, and Events the EventDefinitions.
type Config struct {
	// Projects has at most one entry.
	Projects     []Entry[v1alpha1.ProjectSpec]
	Sources      []Entry[v1alpha1.TrackingConfigSpec]
	Events       []Entry[v1alpha1.EventDefinitionSpec]
	Tags         []Entry[v1alpha1.TagDefinitionSpec]
	Templates    []Entry[v1alpha1.TagTemplateSpec]
	Segments     []Entry[v1alpha1.SegmentSpec]
	Rules        []Entry[v1alpha1.CEPRuleSpec]
	Insights     []Entry[v1alpha1.InsightSpec]
	Datasets     []Entry[v1alpha1.DatasetSpec]
	Destinations []Entry[v1alpha1.DestinationSpec]
}

// Parse decodes the entries in configMaps. It ignores a ConfigMap whose KindLabel is not a known kind.
func Parse(configMaps []corev1.ConfigMap) (*Config, error) {
	config := &Config{}
	for _, configMap := range configMaps {
		if err := config.addEntry(configMap.Labels[KindLabel], configMap.Data[dataKey]); err != nil {
			return nil, fmt.Errorf("reading ConfigMap %s: %w", configMap.Name, err)
		}
	}
	return config, nil
}

// addEntry decodes entryJSON into the list for kind.
func (c *Config) addEntry(kind, entryJSON string) error {
	switch kind {
	case v1alpha1.KindProject:
		return insertEntry(&c.Projects, entryJSON)
	case v1alpha1.KindTrackingConfig:
		return insertEntry(&c.Sources, entryJSON)
	case v1alpha1.KindEventDefinition:
		return insertEntry(&c.Events, entryJSON)
	case v1alpha1.KindTagDefinition:
		return insertEntry(&c.Tags, entryJSON)
	case v1alpha1.KindTagTemplate:
		return insertEntry(&c.Templates, entryJSON)
	case v1alpha1.KindSegment:
		return insertEntry(&c.Segments, entryJSON)
	case v1alpha1.KindCEPRule:
		return insertEntry(&c.Rules, entryJSON)
	case v1alpha1.KindInsight:
		return insertEntry(&c.Insights, entryJSON)
	case v1alpha1.KindDataset:
		return insertEntry(&c.Datasets, entryJSON)
	case v1alpha1.KindDestination:
		return insertEntry(&c.Destinations, entryJSON)
	}
	return nil
}

// insertEntry decodes entryJSON and inserts it into entries, which stays sorted by name.
func insertEntry[Spec any](entries *[]Entry[Spec], entryJSON string) error {
	var entry Entry[Spec]
	if err := json.Unmarshal([]byte(entryJSON), &entry); err != nil {
		return err
	}
	index, _ := slices.BinarySearchFunc(*entries, entry.Name, func(existing Entry[Spec], name string) int {
		return cmp.Compare(existing.Name, name)
	})
	*entries = slices.Insert(*entries, index, entry)
	return nil
}

// GetOptOutTraits returns the Project's optOutTraits, or their default if no Project is published.
func (c *Config) GetOptOutTraits() []string {
	var spec v1alpha1.ProjectSpec
	if len(c.Projects) > 0 {
		spec = c.Projects[0].Spec
	}
	return spec.GetOptOutTraits()
}

// NeedsRulesWorker reports whether a rule runs on the server, a tag or segment is live, or a segment has triggers.
func (c *Config) NeedsRulesWorker() bool {
	hasServerRule := slices.ContainsFunc(c.Rules, func(rule Entry[v1alpha1.CEPRuleSpec]) bool {
		return rule.Spec.RunOn == v1alpha1.OnServer
	})
	return hasServerRule || c.NeedsLiveMaintenance()
}

// NeedsLiveMaintenance reports whether a tag or a segment is live (updated between builds), or a segment has triggers.
func (c *Config) NeedsLiveMaintenance() bool {
	hasLiveTag := slices.ContainsFunc(c.Tags, func(tag Entry[v1alpha1.TagDefinitionSpec]) bool {
		return tag.Spec.Refresh == v1alpha1.Live
	})
	return hasLiveTag || slices.ContainsFunc(c.Segments, func(segment Entry[v1alpha1.SegmentSpec]) bool {
		return segment.Spec.NeedsLiveMaintenance()
	})
}

// SourcesByKeyHash maps each Entry.KeyHash to its source, which is a TrackingConfig. If several sources have the same
// key, it belongs to the first by name.
func (c *Config) SourcesByKeyHash() map[string]Entry[v1alpha1.TrackingConfigSpec] {
	sources := map[string]Entry[v1alpha1.TrackingConfigSpec]{}
	// The iteration is in reverse, so that the first source by name overwrites the others.
	for _, entry := range slices.Backward(c.Sources) {
		sources[entry.KeyHash] = entry
	}
	return sources
}
