package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr"
)

// Funnel is an insight that counts the people who reach each of a series of steps.
type Funnel struct {
	Steps   []FunnelStep
	Exclude []Exclusion
	Order   v1alpha1.StepOrder
	// Within bounds the time from the first step to the last. It is 0 if there is no bound.
	Within time.Duration
}

// ConversionIndex returns the index of the step that a person must reach to convert. That is the last required step or,
// if only the first is required, the last step.
func (f *Funnel) ConversionIndex() int {
	lastIndex := len(f.Steps) - 1
	if lastStep := f.Steps[lastIndex]; lastStep.Optional && lastStep.PreviousRequired > 0 {
		return lastStep.PreviousRequired
	}
	return lastIndex
}

// FunnelStep is one step of a Funnel.
type FunnelStep struct {
	*Selection
	// HoldConstant is a value that must be the same in the events of all steps. Every step has one, or none does.
	HoldConstant *expr.Node
	Optional     bool
	// PreviousRequired is the index of the nearest earlier step that is not optional.
	PreviousRequired int
}

// Exclusion selects the events that end a person's progress through a Funnel, if they occur after the step with the
// index After and before the step with the index Before.
type Exclusion struct {
	*Selection
	After, Before int
}

// compileFunnel compiles an Insight's spec.funnel. It also sets the breakdown of c.InsightQuery.
func (c *compiler) compileFunnel(spec *v1alpha1.Funnel) *Funnel {
	funnel := &Funnel{
		Order:  cmp.Or(spec.Order, v1alpha1.Sequential),
		Within: c.parseSpan("spec.funnel.within", spec.Within).Duration(),
	}
	c.compileBreakdown("spec.funnel.breakdown", spec.Breakdown)
	defaultConstant := c.compileOptional("spec.funnel.holdConstant", spec.HoldConstant, expr.CompileValue, expr.EventScope)
	anyStepHasConstant := slices.ContainsFunc(spec.Steps, func(step v1alpha1.FunnelStep) bool {
		return step.HoldConstant != ""
	})
	previousRequired := 0
	for i, step := range spec.Steps {
		field := fmt.Sprintf("spec.funnel.steps[%d]", i)
		constant := c.compileOptional(field+".holdConstant", step.HoldConstant, expr.CompileValue, expr.EventScope)
		funnel.Steps = append(funnel.Steps, FunnelStep{
			Selection:        c.compileSelection(field, step.Selection),
			HoldConstant:     cmp.Or(constant, defaultConstant),
			Optional:         step.Optional,
			PreviousRequired: previousRequired,
		})
		if anyStepHasConstant && step.HoldConstant == "" && spec.HoldConstant == "" {
			c.addErrorf(field+".holdConstant", "another step has one, so this one needs it too, or else the funnel does")
		}
		switch {
		case !step.Optional:
			previousRequired = i
		case i == 0:
			c.addErrorf(field+".optional", "the first step cannot be optional")
		case funnel.Order != v1alpha1.Sequential:
			c.addErrorf(field+".optional", "only a Sequential funnel can have optional steps")
		}
	}
	for i, exclusion := range spec.Exclude {
		field := fmt.Sprintf("spec.funnel.exclude[%d]", i)
		funnel.Exclude = append(funnel.Exclude, c.compileExclusion(field, exclusion, funnel))
	}
	return funnel
}

// compileExclusion compiles spec for funnel, whose Steps must be complete. The spec counts steps from 1, and its
// defaults are the first step and the last.
func (c *compiler) compileExclusion(field string, spec v1alpha1.Exclusion, funnel *Funnel) Exclusion {
	stepCount := len(funnel.Steps)
	exclusion := Exclusion{
		Selection: c.compileSelection(field, spec.Selection),
		After:     int(cmp.Or(spec.AfterStep, 1)) - 1,
		Before:    cmp.Or(int(spec.BeforeStep), stepCount) - 1,
	}
	switch {
	case funnel.Order == v1alpha1.Strict:
		c.addErrorf(field, "a Strict funnel allows no event between its steps, so there is nothing to exclude")
	case spec.Selection == v1alpha1.Selection{}:
		c.addErrorf(field, "needs an event or a where; to allow no event between the steps, set order: Strict")
	case funnel.Order == v1alpha1.AnyOrder && spec.AfterStep+spec.BeforeStep != 0:
		c.addErrorf(field, "steps in Any order have no before and after; remove afterStep and beforeStep")
	case exclusion.After >= exclusion.Before || exclusion.Before >= stepCount:
		c.addErrorf(field, "afterStep must be less than beforeStep, and both from 1 to %d", stepCount)
	case funnel.Steps[exclusion.After].Optional:
		c.addErrorf(field+".afterStep", "step %d is optional; name a step that everyone takes", spec.AfterStep)
	}
	return exclusion
}
