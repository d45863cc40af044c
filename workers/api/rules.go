package api

import (
	"time"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/evaluate"
)

// listRules returns each CEPRule with the counts of all the matches ever recorded under its name. If r.Rounded is true,
// the counts are rounded down and the time of the last match is omitted.
func (r *aggregateRequest) listRules() (any, error) {
	var periods []evaluate.RulePeriod
	for _, entry := range r.config.Rules {
		rule := &cep.Rule{Name: entry.Name, RunOn: entry.Spec.RunOn}
		periods = append(periods, evaluate.RulePeriod{Rule: rule, From: time.Unix(0, 0)})
	}
	matchCounts, err := evaluate.CountMatches(r.Context(), r.db.WithMemoryLimit(), periods)
	if err != nil {
		return nil, err
	}
	response := wire.RuleList{Rules: []wire.Rule{}, Precision: r.Precision}
	eventDefinitions := plan.CompileEventDefinitions(r.config)
	for i, entry := range r.config.Rules {
		counts := matchCounts[i]
		rule := wire.Rule{
			Name:    entry.Name,
			Spec:    entry.Spec,
			Running: !entry.Since.IsZero() && !entry.Spec.Suspend,
			Matches: r.RoundCount(counts.Total),
			Fired:   r.RoundCount(counts.Fired),
		}
		// The time of the last match is a fact about one person.
		if counts.Total > 0 && !r.Rounded {
			rule.LastMatchAt = counts.LatestAt.UTC()
		}
		if compiled, err := cep.Compile(entry, eventDefinitions, r.project.Zone); err == nil {
			rule.Warnings = r.findUnknownNames(r.Context(), r.config, compiled.DataNames, catalog.MinGroupSize).Warnings()
		}
		response.Rules = append(response.Rules, rule)
	}
	return response, nil
}
