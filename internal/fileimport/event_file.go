// Package fileimport parses the files that users load with the CLI, which sends the results to the api worker.
//
// An EventFile is a CSV or JSON Lines file of past events, for `footfall import`. It is read twice. The first pass
// infers the file's date order, decimal mark and column types, and fails if any is ambiguous, so that no row is sent on
// a guess. The second pass converts rows to events.
//
// ReadIDList reads a list of ids, optionally with a value each, for `footfall upload` and `footfall erase`.
//
// The inference rules are documented behaviour, and the ids derived from a file are stored with its events.
package fileimport

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"footfall.dev/footfall/internal/fileimport/tabular"
)

// EventRow is the event that one row of an EventFile describes.
type EventRow struct {
	MessageID string
	UserID    string
	// Event is the event's name.
	Event string
	Time  time.Time
	// Properties is a compact JSON object with unique keys, in valid UTF-8.
	Properties []byte
}

// EventFile is an open file of events whose layout and value formats have been inferred.
type EventFile struct {
	source     *tabular.Source
	options    EventFileOptions
	onProgress func(byteCount int)
	format     rowFormat
	timeParser *timeParser
	importID   string
	// skips counts the rows that the latest ForEachRow skipped.
	skips skipList
}

// rowFormat reads the rows of one file format: delimitedFormat or jsonLinesFormat. One value serves all passes over a
// file, so that later passes use what the first one inferred. A role is an event field that is read from a column (see
// columnRole).
type rowFormat interface {
	// startPass starts a pass over lines.
	startPass(lines *tabular.LineReader) error
	// nextRow advances to the next row, which becomes the current row, or returns io.EOF.
	nextRow() (rawRow, error)
	// observeRow adds the current row to the evidence for type inference.
	observeRow()
	// finishInference draws conclusions from all observed rows. It fails if they are ambiguous.
	finishInference() error
	// parseID returns the normalized id in the current row's cell for userIDRole or messageIDRole.
	parseID(role columnRole) string
	// appendProperties appends to out, as a JSON object, the current row's cells that have no role.
	appendProperties(out []byte) []byte
	// listPropertyNames returns the keys that appendProperties may write.
	listPropertyNames() []string
}

// rawRow is the part of a row that all formats share.
type rawRow struct {
	lineNumber int
	// cells holds the unparsed cell for each columnRole.
	cells [roleCount]string
	// skipReason is set, and cells is not, if the row is malformed.
	skipReason string
}

// OpenEventFile opens the file at path, or standard input if path is "-", and makes the inference pass. It fails if the
// file is ambiguous or has no importable row. If onProgress is not nil, it is called with the size of each read from
// the disk, here and in ForEachRow, so the sizes add up to twice the file's size.
func OpenEventFile(path string, options EventFileOptions, onProgress func(byteCount int)) (*EventFile, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	source, err := tabular.Open(path, options.Encoding)
	if err != nil {
		return nil, err
	}
	file := &EventFile{
		source:     source,
		options:    options,
		onProgress: onProgress,
		timeParser: newTimeParser(options, time.Now()),
	}
	if err := file.inferFormats(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if err := file.checkHasEvent(); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ForEachRow calls yield with every event in file order, and stops at the first error. The row's Properties are valid
// only during the call. Rows that describe no valid event are counted in SkipSummaries.
func (f *EventFile) ForEachRow(yield func(EventRow) error) error {
	return f.readEvents(f.onProgress, yield)
}

// PropertyNames returns the names of the properties that the file's events may have.
func (f *EventFile) PropertyNames() []string { return f.format.listPropertyNames() }

// Close closes the file.
func (f *EventFile) Close() error { return f.source.Close() }

// inferFormats makes the first pass over the file. It sets f.format and f.importID, and infers the date order and
// column types.
func (f *EventFile) inferFormats() error {
	lines, err := f.source.NewLineReader(f.onProgress)
	if err != nil {
		return err
	}
	f.format, err = detectRowFormat(lines, &f.options)
	if err != nil {
		return err
	}
	err = f.forEachRawRow(lines, func(row rawRow) error {
		if row.skipReason != "" {
			return nil
		}
		// A row without a time, such as a total or a repeated header, is no evidence of the columns' types.
		isTime := f.timeParser.observeCell(cellSample{lineNumber: row.lineNumber, value: row.cells[timeRole]})
		if isTime {
			f.format.observeRow()
		}
		return nil
	})
	if err != nil {
		return err
	}
	f.importID = formatImportID(lines)
	return errors.Join(f.format.finishInference(), f.timeParser.dateParser.finishInference())
}

// detectRowFormat chooses between delimited text and JSON Lines from the head of lines. It rejects other forms of JSON.
func detectRowFormat(lines *tabular.LineReader, options *EventFileOptions) (rowFormat, error) {
	firstLine := lines.FirstNonBlank()
	switch {
	case firstLine == "[", strings.HasPrefix(firstLine, "[{"):
		return nil, errors.New("the file is a JSON array; write one object a line, as `jq -c '.[]'` does")
	case firstLine == "{":
		return nil, errors.New("the file is JSON spread over lines; write one object a line, as `jq -c .` does")
	case !strings.HasPrefix(firstLine, `{"`) && !slices.ContainsFunc(lines.Head(), isNonEmptyObject):
		return &delimitedFormat{options: options}, nil
	case len(options.Columns) > 0:
		return nil, errors.New("--columns is for CSV, but the file is JSON Lines, whose keys name its columns")
	}
	return newJSONLinesFormat(options), nil
}

// checkHasEvent reads up to the first valid event. If there is none, its error lists why the rows were skipped.
func (f *EventFile) checkHasEvent() error {
	errFound := errors.New("found an event")
	err := f.readEvents(nil, func(EventRow) error { return errFound })
	if errors.Is(err, errFound) {
		f.skips = nil
		return nil
	}
	if err != nil {
		return err
	}
	return f.skips.newNoEventsError()
}

// readEvents makes a pass that calls yield with each valid event, and counts the other rows in f.skips.
func (f *EventFile) readEvents(onProgress func(byteCount int), yield func(EventRow) error) error {
	lines, err := f.source.NewLineReader(onProgress)
	if err != nil {
		return err
	}
	f.skips = nil
	var event EventRow
	return f.forEachRawRow(lines, func(row rawRow) error {
		skipReason, invalidCell := f.convertRow(row, &event)
		if skipReason != "" {
			f.skips.add(skipReason, cellSample{lineNumber: row.lineNumber, value: invalidCell})
			return nil
		}
		return yield(event)
	})
}

// forEachRawRow makes a pass over lines, and calls visit while each row is f.format's current row.
func (f *EventFile) forEachRawRow(lines *tabular.LineReader, visit func(rawRow) error) error {
	if err := f.format.startPass(lines); err != nil {
		return err
	}
	for {
		row, err := f.format.nextRow()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if err := visit(row); err != nil {
			return err
		}
	}
}

// convertRow sets event from row, which must be f.format's current row, and reuses the buffer of event.Properties. If
// the row must be skipped, it returns the reason and the cell that caused it, if there is one.
func (f *EventFile) convertRow(row rawRow, event *EventRow) (skipReason, invalidCell string) {
	userID := row.cells[userIDRole]
	switch {
	case row.skipReason != "":
		return row.skipReason, ""
	case isMissingUserID(userID):
		return skipNoUserID, userID
	case isRoundedID(userID):
		return skipRoundedUserID, userID
	}

	event.Time, skipReason = f.timeParser.parseCell(row.cells[timeRole])
	if skipReason != "" {
		return skipReason, row.cells[timeRole]
	}

	event.Event = f.options.EventName
	if f.options.EventColumn != "" {
		event.Event = row.cells[eventNameRole]
		if event.Event == "" {
			return skipNoEventName, ""
		}
	}

	messageID := row.cells[messageIDRole]
	switch {
	case f.options.MessageIDColumn == "":
		event.MessageID = f.importID + "-" + strconv.Itoa(row.lineNumber)
	case isPlaceholder(messageID):
		return skipNoMessageID, messageID
	case isRoundedID(messageID):
		return skipRoundedMessageID, messageID
	default:
		event.MessageID = f.format.parseID(messageIDRole)
	}

	event.UserID = f.format.parseID(userIDRole)
	event.Properties = f.format.appendProperties(event.Properties[:0])
	return "", ""
}
