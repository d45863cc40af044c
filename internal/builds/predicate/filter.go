package predicate

import (
	"context"
	"fmt"
	"time"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// An input is a tag, a segment, a trait or an event count that a condition reads. A set of people holds dense ids, the
// integers that stand for people in bitmaps. In SQL, the column number holds a dense id.

// maxFormulaBytes is how many bytes of bitmaps a chain of && or || may accumulate before they are reduced to one set.
const maxFormulaBytes = 128 << 20

// FilterPeople returns the subset of people for whom condition is true. It evaluates event counts and traits as of
// asOf, or as of v.Now if that is zero.
func (v *View) FilterPeople(
	ctx context.Context, people bitmap.Set, condition *expr.Node, asOf time.Time,
) (bitmap.Set, error) {
	formula, err := v.buildFormula(ctx, people, condition, asOf)
	if err != nil {
		return nil, err
	}
	return people.Filter(formula), nil
}

// CountPeople returns the number of people for whom condition is true, without computing their set.
func (v *View) CountPeople(
	ctx context.Context, people bitmap.Set, condition *expr.Node, asOf time.Time,
) (int64, error) {
	formula, err := v.buildFormula(ctx, people, condition, asOf)
	if err != nil {
		return 0, err
	}
	return people.CountMatching(formula), nil
}

// buildFormula converts condition to a boolean formula over bitmaps, which gives the same result as condition for
// everyone in the set people. Its result for anyone else is undefined.
func (v *View) buildFormula(
	ctx context.Context, people bitmap.Set, condition *expr.Node, asOf time.Time,
) (bitmap.Formula, error) {
	var formula bitmap.Formula
	if err := ctx.Err(); err != nil || len(people) == 0 {
		return formula, err
	}
	if condition.Op != expr.OpNot && condition.Op != expr.OpAnd && condition.Op != expr.OpOr {
		return v.buildLeafFormula(ctx, condition, asOf)
	}
	for i, arg := range condition.Args {
		if formula.SizeBytes() > maxFormulaBytes {
			formula = bitmap.InAny(people.Filter(formula))
		}
		operand, err := v.buildFormula(ctx, people, arg, asOf)
		if err != nil {
			return formula, err
		}
		switch {
		case condition.Op == expr.OpNot:
			formula = operand.Not()
		case i == 0:
			formula = operand
		case condition.Op == expr.OpAnd:
			formula = formula.And(operand)
		default:
			formula = formula.Or(operand)
		}
	}
	return formula, nil
}

// buildLeafFormula is buildFormula for a condition whose operator is not one of &&, || and !. The condition has one
// result for all the people who have none of its inputs, so only the exceptions to that result are read.
func (v *View) buildLeafFormula(ctx context.Context, condition *expr.Node, asOf time.Time) (bitmap.Formula, error) {
	defaultResult := evalWithValue(condition, nil)
	exceptions, err := v.findExceptions(ctx, condition, defaultResult, asOf)
	if defaultResult {
		return bitmap.InAny(exceptions...).Not(), err
	}
	return bitmap.InAny(exceptions...), err
}

// evalWithValue evaluates condition for a person whose every input is value. If value is nil, the person has an empty
// profile: no tag, no trait, no segment, and an event count of 0.
func evalWithValue(condition *expr.Node, value *fastjson.Value) bool {
	var arena fastjson.Arena
	lookUpInput := func(input expr.Input) *fastjson.Value {
		switch {
		case value == nil && input.Kind == expr.InputCount:
			return arena.NewNumberInt(0)
		case value == nil && input.Kind == expr.InputSegment:
			return arena.NewFalse()
		}
		return value
	}
	evaluator := expr.Evaluator{LookupInput: lookUpInput}
	return evaluator.EvalCondition(condition)
}

// findExceptions returns sets whose union is the people for whom condition is not defaultResult, its result for an
// empty profile.
func (v *View) findExceptions(
	ctx context.Context, condition *expr.Node, defaultResult bool, asOf time.Time,
) ([]bitmap.Set, error) {
	inputs := condition.Inputs()
	if len(inputs) == 0 {
		return nil, nil
	}
	ref := buildstore.Ref{Kind: inputs[0].Kind, Name: inputs[0].Name}
	build := v.Builds[ref].LastSuccess
	hasBitmaps := build.Kind == expr.InputSegment || build.HasBitmaps && !v.isLive(build)
	if len(inputs) == 1 && hasBitmaps && !v.Suspended[ref] {
		isException := func(value *fastjson.Value) bool { return evalWithValue(condition, value) != defaultResult }
		return v.loadMatchingBitmaps(ctx, build, isException)
	}

	q := v.DB.NewQuery()
	isExceptionSQL := q.ConditionSQL(condition, newInputResolver(inputs))
	if defaultResult {
		isExceptionSQL = "NOT (" + isExceptionSQL + ")"
	}
	sql := "SELECT number FROM (" + v.buildInputTableSQL(q, inputs, asOf) + ") WHERE " + isExceptionSQL
	exceptions, err := bitmap.CollectIDs(ctx, q, sql)
	if err != nil {
		return nil, fmt.Errorf("evaluating a condition in ClickHouse: %w", err)
	}
	return []bitmap.Set{exceptions}, nil
}

// loadMatchingBitmaps returns the bitmap of each value in build for which matches returns true. The only value in the
// build of a segment is true. If v.Catalog is nil, it first sets that to a Catalog that caches nothing.
func (v *View) loadMatchingBitmaps(
	ctx context.Context, build buildstore.Result, matches func(*fastjson.Value) bool,
) ([]bitmap.Set, error) {
	if v.Catalog == nil {
		v.Catalog = catalog.New(v.DB, 0)
	}
	if build.Kind == expr.InputSegment {
		if !matches(fastjson.MustParse("true")) {
			return nil, nil
		}
		members, err := v.LoadMembers(ctx, build)
		return []bitmap.Set{members}, err
	}
	values, err := v.Catalog.LoadTagValues(ctx, build)
	if err != nil {
		return nil, err
	}
	var matchingValues []string
	var parser fastjson.Parser
	for _, valueJSON := range values {
		// A value that cannot be parsed compares like a missing one, so it is no exception.
		if value, err := parser.Parse(valueJSON); err == nil && matches(value) {
			matchingValues = append(matchingValues, valueJSON)
		}
	}
	return v.Catalog.LoadPeopleByValue(ctx, build, matchingValues)
}
