package build

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/isolate"
)

// A probe is a trial build of a step from the data of some people only. A person whose data exceeds a limit by itself
// is set aside: recorded in the table refusals, and left out of that step.

// probePageSizes are the numbers of people that are probed together, in descending order of their event data. The
// first page nearly always has the cause. The later ones find a person whom many larger, harmless people precede.
var probePageSizes = []int{256, 4096, 65536}

// filteredBuilder builds one step repeatedly, each time from the data of different people.
type filteredBuilder struct {
	step *plan.Step
	// nextRun has a run id that no attempt has used. Each attempt leaves rows behind, so it needs an id of its own.
	nextRun *buildRun
}

// buildWithoutExpensivePeople builds step, which has exceeded a limit with limitErr. It sets aside each person whose
// data exceeds a limit by itself, and builds step from everyone else's. It returns a limit error if it finds no such
// person, or if the step fails without them too. No statement of step may have used r.id or a later run id.
//
// It stores no partial aggregate and no lineage, so the other objects and later builds still read those people's data.
func (r *buildRun) buildWithoutExpensivePeople(ctx context.Context, step *plan.Step, limitErr error) error {
	builder := &filteredBuilder{step: step, nextRun: r}
	var setAside []personIDs
	offset := 0
	for _, pageSize := range probePageSizes {
		people, err := r.listPeopleByDataSize(ctx, largestFirst, offset, pageSize)
		if err != nil {
			return err
		}
		offset += pageSize
		probed, probeErr := builder.findExpensivePeople(ctx, people)
		if probeErr != nil && (ctx.Err() != nil || !isolate.IsLimitError(probeErr)) {
			return fmt.Errorf("looking for people whose data exceeds a limit: %w", probeErr)
		}
		if len(probed) > 0 {
			setAside = append(setAside, probed...)
			limitErr = builder.buildWithout(ctx, setAside)
		}
		if !isLimitError(limitErr) || probeErr != nil || len(people) < pageSize {
			break
		}
	}
	return limitErr
}

// findExpensivePeople probes people, in halves, and sets aside and returns those whose data exceeds a limit by itself.
// With an error, it returns those that it has found so far.
func (b *filteredBuilder) findExpensivePeople(ctx context.Context, people []personIDs) ([]personIDs, error) {
	ctx, cancel := context.WithTimeout(ctx, limitToRemainingTime(ctx, searchTimeout))
	defer cancel()
	runner := isolate.Runner[personIDs]{
		DB:            b.nextRun.DB,
		Stage:         stage.Build,
		Timeout:       b.nextRun.probeTimeout,
		Process:       b.probe,
		Describe:      func(person personIDs) isolate.Subject { return isolate.Subject{Sender: person.canonicalID} },
		CheckBaseline: b.probeSmallestPerson,
	}
	result, err := runner.Run(ctx, people)
	return result.SetAside, err
}

// probe builds the step from the data of people only, with a low memory limit.
func (b *filteredBuilder) probe(ctx context.Context, people []personIDs) error {
	return b.build(ctx, personFilter{people: people, maxQueryMemoryBytes: isolate.MaxQueryMemoryBytes})
}

// probeSmallestPerson probes the person with the least event data, or nobody if there is only one person. A limit that
// this exceeds too is not caused by the size of anyone's data.
func (b *filteredBuilder) probeSmallestPerson(ctx context.Context) error {
	people, err := b.nextRun.listPeopleByDataSize(ctx, smallestFirst, 0, 2)
	if err != nil {
		return err
	}
	if len(people) < 2 {
		return b.probe(ctx, nil)
	}
	return b.probe(ctx, people[:1])
}

// buildWithout builds the step from the data of everyone but people, and records their number in the step's result.
func (b *filteredBuilder) buildWithout(ctx context.Context, people []personIDs) error {
	err := b.nextRun.runWithStepTimeout(ctx, func(ctx context.Context) error {
		return b.build(ctx, personFilter{people: people, isExclusion: true})
	})
	if err != nil {
		return err
	}
	result := b.nextRun.results[b.step.Ref]
	result.SetAsideCount = len(people)
	result.Lineage = buildstore.Lineage{}
	return nil
}

// build builds the step under a new run id, from the rows that filter selects. It overwrites the step's result.
func (b *filteredBuilder) build(ctx context.Context, filter personFilter) error {
	steps := []*plan.Step{b.step}
	lastRun, err := b.nextRun.retryTransient(ctx, func(run *buildRun) error {
		filteredRun := *run
		filteredRun.View = run.WithDB(filter.applyTo(run.DB))
		filteredRun.resetResults(steps)
		return filteredRun.buildByKind(ctx, steps)
	})
	b.nextRun = lastRun.withNextID()
	return err
}
