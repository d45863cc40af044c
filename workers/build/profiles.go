package build

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
)

// updateProfileIndex copies the tags that this run has built, and the identity changes since the run previousRunID, to
// profile_index and profile_tags, the tables that serve look-ups of one person's traits and tags.
func (r *buildRun) updateProfileIndex(ctx context.Context, previousRunID uint64) error {
	start := time.Now()
	tagNamesByRun := map[uint64][]string{}
	for ref, result := range r.results {
		if ref.Kind == expr.InputTag && result.Version != "" && result.Error == "" {
			tagNamesByRun[result.RunID] = append(tagNamesByRun[result.RunID], ref.Name)
		}
	}
	if err := profile.UpdateIndex(ctx, r.DB, previousRunID, tagNamesByRun); err != nil {
		return fmt.Errorf("indexing profiles: %w", err)
	}
	r.logger.Info("indexed profiles", "took", time.Since(start).Round(time.Millisecond))
	return nil
}
