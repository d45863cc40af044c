package plan

import (
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// CompileSegment compiles a Segment. The error joins one error for each invalid field.
func CompileSegment(entry configstore.Entry[v1alpha1.SegmentSpec], zone *time.Location) (*Definition, error) {
	spec := entry.Spec
	c := newCompiler(buildstore.Ref{Kind: expr.InputSegment, Name: entry.Name}, entry.BuildRequest, spec.AsOf, zone)
	c.Suspended = spec.Suspend
	c.Match = c.compileExpression("spec.match", spec.Match, expr.CompileCondition, expr.PersonScope)
	c.compileRefresh(spec.Refresh)
	c.compileTriggers("spec.onEnter", Entered, spec.OnEnter)
	c.compileTriggers("spec.onExit", Exited, spec.OnExit)

	// A change of the digest causes a rebuild, so the digest omits the fields that do not affect membership. It records
	// only whether there are any triggers, as a list of zero or one empty triggers, since the first trigger needs a new
	// build from which to count changes.
	spec.Suspend = false
	spec.Refresh = normalizeRefresh(spec.Refresh)
	spec.OnEnter = make([]v1alpha1.Trigger, min(1, len(c.Triggers)))
	spec.OnExit = nil
	c.Digest = digest.HashJSON(entry.UID, spec)
	return c.finish()
}

// compileRefresh sets c.Live from the spec.refresh of a tag or a segment. It records an error if the object is Live and
// has an asOf. A live tag or segment is one that is updated between builds.
func (c *compiler) compileRefresh(refresh v1alpha1.Refresh) {
	c.Live = refresh == v1alpha1.Live
	if c.Live && !c.AsOf.IsZero() {
		c.addErrorf("spec.refresh", "Live follows the clock, but asOf fixes the date; remove one of them")
	}
}

// normalizeRefresh returns refresh as it is hashed: empty unless it is Live, so that writing out the default does not
// change the digest.
func normalizeRefresh(refresh v1alpha1.Refresh) v1alpha1.Refresh {
	if refresh == v1alpha1.Live {
		return refresh
	}
	return ""
}
