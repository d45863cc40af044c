package dataexport

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"footfall.dev/footfall/internal/deletion/inventory"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// idColumnDefinition is the only column of the external table in which a query receives a list of typed ids, such as
// "user:42".
const idColumnDefinition = "requested_id String"

// lenientJSON accepts any JSON that ingest may have stored.
var lenientJSON = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// section is one array of the exported JSON object.
type section struct {
	// name is the array's key.
	name string
	// sql returns one row per element. In it, $ids stands for the table of the person's typed ids.
	sql string
	// jsonColumns are the columns of sql that hold JSON, which is embedded as it is instead of as a string.
	jsonColumns []string
}

// buildOwnedByPersonSQL returns the condition that a row of table belongs to the person: its inventory.Table.IDColumn,
// which table must have, is in $ids.
func buildOwnedByPersonSQL(table string) string {
	return inventory.MustGet(table).IDColumn + " IN $ids"
}

// listSections returns one section for each inventory.Table.ExportSection. denseIDs holds the person's dense ids (see
// package dictionary).
//
// In the SQL, sender is the typed id that sent an event, number is a dense id, attempt is the id of a build run, and
// roster identifies an upload. A refusal is a message that ingest rejected, and a firing is a match of a rule or a
// change of membership that a trigger reacted to.
func listSections(denseIDs bitmap.Set) []section {
	return []section{{
		name: "events",
		sql: `
			SELECT timestamp, received_at AS receivedAt, message_id AS messageId, source, type, event, sender,
				user_id AS userId, anonymous_id AS anonymousId, session_id AS sessionId, page, bot,
				properties, traits, context
			FROM events WHERE ` + buildOwnedByPersonSQL("events") + ` ORDER BY timestamp, received_at`,
		jsonColumns: []string{"properties", "traits", "context"},
	}, {
		name: "refusals",
		sql: `
			SELECT received_at AS receivedAt, message_id AS messageId, source, event, sender, reason, detail, body
			FROM refusals WHERE sender IN $ids ORDER BY received_at`,
	}, {
		// Both ends must be the person's, because a rejected link contains the id of someone else.
		name: "links",
		sql: `
			SELECT min(received_at) AS receivedAt, sender, other, kind
			FROM links WHERE id IN $ids AND sender IN $ids AND other IN $ids
			GROUP BY sender, other, kind ORDER BY receivedAt`,
	}, {
		name: "uploads",
		sql: `
			SELECT uploaded_at AS uploadedAt, tag, id, value
			FROM (SELECT * FROM value_lists WHERE ` + buildOwnedByPersonSQL("value_lists") + `) AS person_rows
			JOIN uploads USING roster ORDER BY uploaded_at`,
		jsonColumns: []string{"value"},
	}, {
		name: "tagHistory",
		sql: `
			SELECT date, tag, value
			FROM (
				SELECT * FROM tag_values WHERE number IN (SELECT number FROM people WHERE person IN $ids)
			) AS person_rows
			JOIN (SELECT date, name AS tag, attempt FROM daily_builds WHERE kind = 'tag') AS days USING (tag, attempt)
			ORDER BY date, tag`,
		jsonColumns: []string{"value"},
	}, {
		name: "segmentHistory",
		sql: `
			SELECT DISTINCT date, segment
			FROM (SELECT segment, attempt FROM segment_bitmaps WHERE ` + denseIDs.IntersectsSQL() + `) AS person_rows
			JOIN (
				SELECT date, name AS segment, attempt FROM daily_builds WHERE kind = 'segment'
			) AS days USING (segment, attempt)
			ORDER BY date, segment`,
	}, {
		name: "datasets",
		sql: `
			SELECT dataset, date, bucket_id AS bucket, indexes, tags FROM experiment_rows
			WHERE ` + buildOwnedByPersonSQL("experiment_rows") + `
				AND (dataset, attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'dataset')
			ORDER BY dataset, date`,
	}, {
		name: "firings",
		sql: `
			SELECT at, cause, outcome, payload
			FROM firings FINAL WHERE ` + buildOwnedByPersonSQL("firings") + ` ORDER BY at`,
		jsonColumns: []string{"payload"},
	}, {
		name: "messages",
		sql: `
			SELECT at, destination, id, type, cause, state, payload
			FROM deliveries WHERE ` + buildOwnedByPersonSQL("delivery_state") + ` ORDER BY at`,
		jsonColumns: []string{"payload"},
	}}
}

// WritePerson streams all stored data of one person to w, as one JSON object: the fields of profile, followed by one
// array per section. ids must hold all the person's typed ids.
func WritePerson(ctx context.Context, db *clickhouse.DB, profile *wire.Profile, ids []string, w io.Writer) error {
	q := db.NewQuery()
	idsTable, err := clickhouse.AddExternalList(q, idColumnDefinition, ids)
	if err != nil {
		return err
	}
	denseIDs, err := bitmap.CollectIDs(ctx, q, "SELECT number FROM people WHERE person IN "+idsTable)
	if err != nil {
		return fmt.Errorf("reading the person's dense ids: %w", err)
	}
	profileJSON, err := json.Marshal(profile, json.Deterministic(true), lenientJSON)
	if err != nil {
		return fmt.Errorf("encoding the profile: %w", err)
	}
	// The object stays open for the sections.
	if _, err := w.Write(bytes.TrimSuffix(profileJSON, []byte("}"))); err != nil {
		return fmt.Errorf("writing the profile: %w", err)
	}
	for _, s := range listSections(denseIDs) {
		if err := s.writeRows(ctx, db, ids, w); err != nil {
			return fmt.Errorf("exporting %s: %w", s.name, err)
		}
	}
	_, err = io.WriteString(w, "}\n")
	return err
}

// writeRows writes a comma, the section's key and its array to w, with one row per line.
func (s section) writeRows(ctx context.Context, db *clickhouse.DB, ids []string, w io.Writer) error {
	q := db.NewQuery()
	q.Settings = clickhouse.Settings{
		"date_time_output_format":                   "iso",
		"output_format_json_escape_forward_slashes": 0,
		"output_format_json_validate_utf8":          1,
	}
	idsTable, err := clickhouse.AddExternalList(q, idColumnDefinition, ids)
	if err != nil {
		return err
	}
	// Each row arrives as two strings: an object with the ordinary columns, and the members for s.jsonColumns followed
	// by a closing brace.
	ordinaryColumnsSQL := "*"
	if len(s.jsonColumns) > 0 {
		ordinaryColumnsSQL += " EXCEPT (" + strings.Join(s.jsonColumns, ", ") + ")"
	}
	jsonMembersSQL := "''"
	for _, column := range s.jsonColumns {
		jsonMembersSQL += fmt.Sprintf(`, ',"%[1]s":', if(%[1]s = '', 'null', %[1]s)`, column)
	}
	sql := fmt.Sprintf("SELECT formatRowNoNewline('JSONEachRow', %s), concat(%s, '}') FROM (%s)",
		ordinaryColumnsSQL, jsonMembersSQL, strings.ReplaceAll(s.sql, "$ids", idsTable))

	if _, err := fmt.Fprintf(w, ",\n%q:[", s.name); err != nil {
		return err
	}
	var object, jsonMembers, separator string
	writeRow := func() error {
		_, err := fmt.Fprintf(w, "%s\n%s%s", separator, strings.TrimSuffix(object, "}"), jsonMembers)
		separator = ","
		return err
	}
	if err := q.ForEachRow(ctx, sql, writeRow, &object, &jsonMembers); err != nil {
		return err
	}
	_, err = io.WriteString(w, "]")
	return err
}
