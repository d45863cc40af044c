package controllers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/purge"
)

// reasonRetentionNotAcknowledged blocks only the change of retention, so other objects treat the Project as Ready.
const reasonRetentionNotAcknowledged = "RetentionNotAcknowledged"

// applyRetention stores spec.retention in the database, where the purge runner reads it, and sets status.retention. A
// shorter retention deletes data, so it is stored only once v1alpha1.AnnotationAcknowledgeRetention confirms it.
func (p *projectScope) applyRetention(ctx context.Context) error {
	current, err := deletionlog.ReadRetention(ctx, p.stores.db)
	if err != nil {
		return wrapClickHouseError(err)
	}
	p.object.Status.Retention = ""
	if current.Days > 0 {
		p.object.Status.Retention = v1alpha1.Days(fmt.Sprint(current.Days, "d"))
	}
	desired := deletionlog.Retention{Days: p.settings.RetentionDays}
	if desired.Days == current.Days {
		return nil
	}

	code := formatRetentionCode(desired.Days, p.stores.namespaceUID, current.SetAt)
	isAcknowledged := p.object.Annotations[v1alpha1.AnnotationAcknowledgeRetention] == code
	if desired.IsShorterThan(current) && !isAcknowledged {
		if err := p.requireAcknowledgement(ctx, desired, code); err != nil {
			return err
		}
	}
	if err := desired.Save(ctx, p.stores.db); err != nil {
		return wrapClickHouseError(err)
	}
	p.object.Status.Retention = p.settings.Retention
	return nil
}

// requireAcknowledgement returns a stalled error (see conditionError) that asks the user to confirm the desired
// retention with code. Its message counts the events, refusals (rejected events) and messages that would be deleted. It
// returns nil if the database has no events.
func (p *projectScope) requireAcknowledgement(ctx context.Context, desired deletionlog.Retention, code string) error {
	retentionCutoff := desired.Cutoff(p.Clock.Now(), p.settings.Zone)
	messageSuffix := fmt.Sprintf(
		"from before %s, and one more day of data each midnight; to confirm, annotate the Project with %s=%s",
		retentionCutoff.Format(time.DateOnly), v1alpha1.AnnotationAcknowledgeRetention, code)
	// Counting scans the tables, so the previous message is reused until the cutoff date or the code changes.
	if previousMessage := getReadyCondition(p.object).Message; strings.HasSuffix(previousMessage, messageSuffix) {
		return newStalledError(reasonRetentionNotAcknowledged, errors.New(previousMessage))
	}

	var eventCount uint64
	if err := p.stores.db.NewQuery().ScanRow(ctx, "SELECT count() FROM events", &eventCount); err != nil {
		return wrapClickHouseError(fmt.Errorf("counting events: %w", err))
	}
	if eventCount == 0 {
		return nil
	}
	expired, err := purge.CountExpired(ctx, p.stores.db, retentionCutoff)
	if err != nil {
		return wrapClickHouseError(err)
	}
	return newStalledError(reasonRetentionNotAcknowledged, fmt.Errorf(
		"retention: %dd would remove %d of %d events, %d refusals and the records of %d messages, %s",
		desired.Days, expired.Events, eventCount, expired.Refusals, expired.Messages, messageSuffix))
}

// formatRetentionCode returns the annotation value that acknowledges a change of retention to days. It depends on
// namespaceUID and on when the current retention was set, so a leftover annotation acknowledges no later change.
func formatRetentionCode(days uint32, namespaceUID string, currentSetAt time.Time) string {
	return fmt.Sprint(days, "d-", digest.HashJSON(namespaceUID, currentSetAt.UnixMicro())[:6])
}
