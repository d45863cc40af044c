package plan

import (
	"slices"

	"footfall.dev/footfall/internal/expr"
)

// Activity is the track, page and screen calls that no rule generated. The column activity of the table events marks
// them. This file decides which selections of events are limited to activity.

// activityDigestInput is hashed into the Digest of each definition that has such a selection. Builds that were stored
// without it counted events of every type. They therefore have another version, and are replaced as after an edit,
// which fires no trigger.
const activityDigestInput = "activity"

// limitToActivity reports whether a selection with eventName and the condition where, which may be nil, means activity.
// It does unless it names its events, or where reads type or source. If so, it sets c.readsActivity.
//
// Identify, group and alias calls have no name, so naming events can add only those that a rule generated.
func (c *compiler) limitToActivity(eventName string, where *expr.Node) bool {
	if eventName != "" {
		return false
	}
	if where != nil && (where.UsesVariable("type") || where.UsesVariable("source") || requiresEventName(where)) {
		return false
	}
	c.readsActivity = true
	return true
}

// requiresEventName reports whether condition can be true only for events whose names it lists, as
// `event == 'a' && properties.n > 1` can.
func requiresEventName(condition *expr.Node) bool {
	switch condition.Op {
	case expr.OpAnd:
		return slices.ContainsFunc(condition.Args, requiresEventName)
	case expr.OpOr:
		return !slices.ContainsFunc(condition.Args, func(arg *expr.Node) bool { return !requiresEventName(arg) })
	}
	return ExtractEventNames(condition) != nil
}
