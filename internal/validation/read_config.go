package validation

import (
	"context"
	"errors"
	"io"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/configstore"
)

// ReadConfig validates the manifests at path, or in stdin if path is "-", without checking their references. It returns
// the CEPRules and Insights, and the Projects, TrackingConfigs and EventDefinitions that affect how those read events,
// in the form in which the workers read them from the operator's ConfigMaps. If the manifests have problems, it returns
// the Config together with an error that has one line for each Problem.
func ReadConfig(ctx context.Context, path string, stdin io.Reader) (*configstore.Config, error) {
	v, err := runValidator(ctx, []string{path}, Options{Partial: true, Stdin: stdin})
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, problem := range v.buildReport().Problems {
		errs = append(errs, errors.New(problem.String()))
	}

	config := &configstore.Config{}
	for _, o := range v.objects {
		switch typed := o.typed.(type) {
		case *v1alpha1.Project:
			config.Projects = append(config.Projects, configstore.NewEntry(typed, typed.Spec))
		case *v1alpha1.TrackingConfig:
			config.Sources = append(config.Sources, configstore.NewEntry(typed, typed.Spec))
		case *v1alpha1.EventDefinition:
			config.Events = append(config.Events, configstore.NewEntry(typed, typed.Spec))
		case *v1alpha1.Insight:
			config.Insights = append(config.Insights, configstore.NewEntry(typed, typed.Spec))
		case *v1alpha1.CEPRule:
			config.Rules = append(config.Rules, configstore.NewEntry(typed, typed.Spec))
		}
	}
	return config, errors.Join(errs...)
}
