// Package external supplies the tag values that come from outside Footfall's events: uploaded lists, and the results of
// TagTemplates, which are the only SQL that users write.
//
// Both are stored as value lists in the table value_lists. A value list maps typed ids, such as "user:42", to values.
// It holds ids and not people, so each build maps them to the people that they belong to at that time.
package external

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// ResolveInputs fills in the fields of definitions that depend on ClickHouse: Upload.ListID and ExternalDigest of each
// upload tag, and TemplateCall.DataArrived of each template tag whose latest result in builds is waiting for data. A
// failure to check for that data is not returned, and counts as no data. The operator and the build Job both call it
// before they plan, so they agree on what is due.
func ResolveInputs(
	ctx context.Context,
	db *clickhouse.DB,
	definitions []*plan.Definition,
	builds buildstore.Index,
	zone *time.Location,
	now time.Time,
) error {
	var uploads map[string]ListID
	if slices.ContainsFunc(definitions, func(d *plan.Definition) bool { return d.Upload != nil }) {
		var err error
		uploads, err = ReadLatestUploads(ctx, db)
		if err != nil {
			return err
		}
	}
	for _, definition := range definitions {
		if definition.Upload != nil {
			listID := uploads[definition.Name]
			definition.Upload.ListID = uint64(listID)
			definition.ExternalDigest = fmt.Sprint(listID)
			continue
		}
		call := definition.TemplateCall
		if call != nil && call.Template != nil && !definition.Suspended && builds[definition.Ref].Latest.WaitingForData {
			run := TemplateRun{TemplateCall: call, DB: db, Clock: aggregate.Clock{Zone: zone, Now: now, AsOf: definition.AsOf}}
			call.DataArrived = run.HasDataArrived(ctx)
		}
	}
	return nil
}
