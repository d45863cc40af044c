package insight

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// maxPaths is the number of nonempty paths in a result.
	maxPaths = 100
	// maxPathNodes limits the size of the prefix tree from which those paths are selected.
	maxPathNodes = 1_000_000
	// maxStepNameLength is the number of characters to which the name of a step is truncated.
	maxStepNameLength = 200
)

// pathNode is a node of a prefix tree of paths.
type pathNode struct {
	// peopleCount is the number of people whose path starts with the steps that lead to this node.
	peopleCount int64
	// children is keyed by the name of the next step.
	children map[string]*pathNode
}

// computePaths returns the most frequent paths that people take after, or before, their first anchor event. An anchor
// event is one that matches e.Paths.Anchor.
//
// If e.cell is set, as by FindPeople, it stores in e.cellPeople the people whose path starts with e.cell.Path, and the
// caller must ignore the returned paths.
func (e *queryExecution) computePaths(ctx context.Context) ([]v1alpha1.Path, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	root := &pathNode{}
	nodeCount := 0
	err := e.scanSequences(ctx, e.newPathsScanSpec, func(sequences iter.Seq[eventSequence]) func() {
		var paths [][]string
		var cellDenseIDs []uint64
		for sequence := range sequences {
			steps, hasAnchor := e.extractPath(sequence)
			if !hasAnchor {
				continue
			}
			if e.cell == nil {
				paths = append(paths, steps)
			} else if hasPathPrefix(steps, e.cell.Path) {
				cellDenseIDs = append(cellDenseIDs, sequence.denseID)
			}
		}
		return func() {
			for _, steps := range paths {
				nodeCount += root.addPath(steps)
			}
			e.cellPeople.Add(cellDenseIDs...)
			if nodeCount > maxPathNodes {
				cancel(fmt.Errorf(
					"%w: people take over %d different paths; follow fewer steps, or name them by something coarser",
					ErrTooLarge, maxPathNodes))
			}
		}
	})
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	return root.selectTopPaths(int64(e.minGroupSize)), nil
}

// hasPathPrefix reports whether steps starts with prefix.
func hasPathPrefix(steps, prefix []string) bool {
	return len(steps) >= len(prefix) && slices.Equal(steps[:len(prefix)], prefix)
}

// newPathsScanSpec returns a scan of the anchor events and of the events that can be steps. Its one entry in conditions
// marks the anchor events. An event that can be a step has the step's name as its label, and any other event has the
// empty label.
func (e *queryExecution) newPathsScanSpec(q *clickhouse.Query) scanSpec {
	paths := e.Paths
	nameSQL := "event"
	if paths.By != nil {
		nameSQL = "ifNull(" + q.StringSQL(paths.By, nil) + ", '')"
	}
	isAnchorSQL := buildSelectionSQL(q, paths.Anchor)
	isStepSQL := buildSelectionSQL(q, paths.StepFilter)
	return scanSpec{
		where:      isAnchorSQL + " OR " + isStepSQL,
		conditions: []string{isAnchorSQL},
		label:      fmt.Sprintf("if(%s, leftUTF8(%s, %d), '')", isStepSQL, nameSQL, maxStepNameLength),
		indexable:  paths.By == nil && paths.Anchor.Where == nil && paths.StepFilter.Where == nil,
	}
}

// extractPath returns the names of the steps that follow the first anchor event of sequence, or with Backward, that
// precede it, nearest first. Consecutive events with the same name are one step. The path ends after e.Paths.Steps
// steps, or at the time limit e.Paths.Within.
func (e *queryExecution) extractPath(sequence eventSequence) (steps []string, hasAnchor bool) {
	events := sequence.events
	anchorIndex := slices.IndexFunc(events, func(event sequenceEvent) bool { return event.conditionMask != 0 })
	if anchorIndex < 0 {
		return nil, false
	}
	anchor := events[anchorIndex]
	direction := 1
	if e.Paths.Backward {
		direction = -1
	}
	previousName := sequence.label(anchor)
	for i := anchorIndex + direction; 0 <= i && i < len(events) && len(steps) < e.Paths.Steps; i += direction {
		distanceMillis := int64(direction) * (events[i].timestampMillis - anchor.timestampMillis)
		if distanceMillis >= e.Paths.Within.Milliseconds() {
			break
		}
		name := sequence.label(events[i])
		if name != "" && name != previousName {
			steps = append(steps, name)
			previousName = name
		}
	}
	return steps, true
}

// addPath counts one person who took steps, and returns the number of nodes that it created.
func (n *pathNode) addPath(steps []string) (createdCount int) {
	node := n
	node.peopleCount++
	for _, step := range steps {
		if node.children == nil {
			node.children = map[string]*pathNode{}
		}
		if node.children[step] == nil {
			// Without Clone, the key would keep a whole block of the query result in memory.
			node.children[strings.Clone(step)] = &pathNode{}
			createdCount++
		}
		node = node.children[step]
		node.peopleCount++
	}
	return createdCount
}

// selectTopPaths returns the empty path, followed by up to maxPaths paths with at least minPeople people, in descending
// order of people. It is a best-first search, so each path comes after its prefixes.
func (n *pathNode) selectTopPaths(minPeople int64) []v1alpha1.Path {
	type candidate struct {
		path v1alpha1.Path
		node *pathNode
	}
	var paths []v1alpha1.Path
	frontier := []candidate{{path: v1alpha1.Path{Steps: []string{}, People: n.peopleCount}, node: n}}
	for len(frontier) > 0 && len(paths) <= maxPaths {
		best := frontier[0]
		frontier = frontier[1:]
		paths = append(paths, best.path)
		for step, child := range best.node.children {
			if child.peopleCount >= minPeople {
				path := v1alpha1.Path{Steps: append(slices.Clip(best.path.Steps), step), People: child.peopleCount}
				frontier = append(frontier, candidate{path: path, node: child})
			}
		}
		slices.SortFunc(frontier, func(a, b candidate) int {
			return cmp.Or(cmp.Compare(b.path.People, a.path.People), slices.Compare(a.path.Steps, b.path.Steps))
		})
		frontier = frontier[:min(len(frontier), maxPaths)]
	}
	return paths
}
