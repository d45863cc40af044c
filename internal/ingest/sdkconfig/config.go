// Package sdkconfig compiles the JSON configuration that the SDK fetches from the ingest worker. It tells the SDK what
// to capture, from a TrackingConfig, and which rules to run on the device, from CEPRules.
//
// Deployed SDKs ignore keys that they do not know. So a key may be added, but none may be renamed or change its
// meaning.
package sdkconfig

import (
	"errors"
	"fmt"

	"footfall.dev/footfall/api/v1alpha1"
)

// Config is the SDK's configuration for one source (a TrackingConfig). sdk/src/config.ts declares the same type in
// TypeScript.
type Config struct {
	// Revision is the generation of the TrackingConfig. Compile leaves it to the caller.
	Revision    int64                `json:"revision"`
	Autocapture v1alpha1.Autocapture `json:"autocapture,omitzero"`
	Pages       Pages                `json:"pages,omitempty"`
	Collect     []Collect            `json:"collect,omitempty"`
	Indexes     []Index              `json:"indexes,omitempty"`
	// Rules is the result of CompileRules. Compile leaves it to the caller.
	Rules []Rule `json:"rules,omitempty"`
	// SampleRate is the fraction of visitors to track, from 0 to 1, or nil for all.
	SampleRate *float64 `json:"sampling,omitempty"`
	// RequireConsent makes the SDK wait for the visitor's consent.
	RequireConsent bool `json:"consent,omitempty"`
	// AllowedQueryKeys lists the URL query parameters whose values are kept.
	AllowedQueryKeys []string `json:"query,omitempty"`
	// VisitorScope is Site or Origin. The SDK takes its absence for Site.
	VisitorScope string `json:"visitorScope,omitempty"`
}

// Collect is an item of a TrackingConfig's spec.collect: the visitor actions that the SDK captures, and on which pages.
// Send is true unless the spec sets it to false.
type Collect struct {
	Actions []v1alpha1.CollectAction `json:"actions"`
	Pages   []string                 `json:"pages,omitempty"`
	Send    bool                     `json:"send"`
}

// Compile validates and compiles the capture settings of a TrackingConfig. Its error joins one error for each problem,
// each of which starts with the path of its field.
func Compile(spec v1alpha1.Capture) (Config, error) {
	config := Config{
		Autocapture:      spec.Autocapture,
		Pages:            newPages(spec.Pages),
		RequireConsent:   spec.Consent == v1alpha1.ConsentRequired,
		AllowedQueryKeys: spec.AllowedQuery,
		VisitorScope:     spec.VisitorScope,
	}
	if spec.Sampling != nil {
		config.SampleRate = new(float64(spec.Sampling.Percent) / 100)
	}
	c := compiler{pages: config.Pages}
	c.checkPages(spec.Pages)
	for i, item := range spec.Collect {
		for j, name := range item.Pages {
			c.checkPageReference(fmt.Sprintf("spec.collect[%d].pages[%d]", i, j), name)
		}
		send := item.Send == nil || *item.Send
		config.Collect = append(config.Collect, Collect{Actions: item.Actions, Pages: item.Pages, Send: send})
	}
	for i, index := range spec.Indexes {
		compiled := c.compileIndex(fmt.Sprintf("spec.indexes[%d]", i), index, spec.Indexes[:i])
		config.Indexes = append(config.Indexes, compiled)
	}
	return config, errors.Join(c.errs...)
}

// compiler collects the validation errors of one spec.
type compiler struct {
	pages Pages
	errs  []error
}

// addError records a validation error for the field whose path is field.
func (c *compiler) addError(field, format string, args ...any) {
	c.errs = append(c.errs, fmt.Errorf("%s: %w", field, fmt.Errorf(format, args...)))
}
