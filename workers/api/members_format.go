package api

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"

	"footfall.dev/footfall/internal/httpapi/wire"
)

// memberFormat is an encoding of a list of members.
type memberFormat struct {
	contentType string
	// writePage encodes page to w and flushes it. isFirstPage is true if nothing has been written to w yet.
	writePage func(w io.Writer, page []wire.Member, isFirstPage bool) error
}

// parseMemberFormat returns the format that the query parameter format names. The default is JSON Lines.
func parseMemberFormat(query url.Values) (memberFormat, error) {
	format := query.Get("format")
	switch format {
	case "", "jsonl":
		return memberFormat{contentType: contentTypeJSONLines, writePage: writeMemberJSONLines}, nil
	case "csv":
		writer := memberCSVWriter{tags: query["tag"], traits: query["trait"]}
		return memberFormat{contentType: contentTypeCSV, writePage: writer.writePage}, nil
	}
	return memberFormat{}, newBadRequestError("format is %q, and must be jsonl or csv", format)
}

// writeMemberJSONLines writes each member of page to w as one line of JSON.
func writeMemberJSONLines(w io.Writer, page []wire.Member, _ bool) error {
	buffered := bufio.NewWriterSize(w, streamBufferBytes)
	encoder := json.NewEncoder(buffered)
	for i := range page {
		if err := encoder.Encode(&page[i]); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// memberCSVWriter encodes members as CSV: three id columns, followed by the named tags and traits.
type memberCSVWriter struct {
	tags   []string
	traits []string
}

// writePage writes one row per member of page to w, after the header row if isFirstPage is true.
func (c memberCSVWriter) writePage(w io.Writer, page []wire.Member, isFirstPage bool) error {
	// csv.NewWriter adopts a bufio.Writer instead of wrapping it, so Flush reaches w.
	writer := csv.NewWriter(bufio.NewWriterSize(w, streamBufferBytes))
	if isFirstPage {
		if err := writer.Write(c.listColumnNames()); err != nil {
			return err
		}
	}
	var row []string
	for _, member := range page {
		row = append(row[:0], escapeCSVCell(member.Person))
		row = append(row, escapeCSVCell(member.UserID), escapeCSVCell(member.AnonymousID))
		for _, tag := range c.tags {
			row = append(row, formatCSVCell(member.Tags[tag]))
		}
		for _, trait := range c.traits {
			row = append(row, formatCSVCell(member.Traits[trait]))
		}
		if err := writer.Write(row); err != nil {
			return err
		}
	}
	writer.Flush()
	return writer.Error()
}

// listColumnNames returns the header row.
func (c memberCSVWriter) listColumnNames() []string {
	names := []string{"person", "userId", "anonymousId"}
	for _, tag := range c.tags {
		names = append(names, "tags."+tag)
	}
	for _, trait := range c.traits {
		names = append(names, "traits."+trait)
	}
	return names
}

// formatCSVCell formats a JSON value as a CSV cell. It unquotes a string and passes it through escapeCSVCell. Any other
// value stays as JSON, so a negative number stays a number.
func formatCSVCell(value json.RawMessage) string {
	if len(value) > 0 && value[0] == '"' {
		return escapeCSVCell(wire.FormatValue(value))
	}
	return string(value)
}

// escapeCSVCell prevents formula injection. It prefixes an apostrophe to a value that a spreadsheet might evaluate,
// even after trimming it. A value that starts with an apostrophe gets one too, so that a program can undo the escaping
// by removing any first apostrophe.
func escapeCSVCell(value string) string {
	const escapedFirstCharacters = "=+-@＝＋－＠'"
	first, _ := utf8.DecodeRuneInString(value)
	if strings.ContainsRune(escapedFirstCharacters, first) || unicode.IsSpace(first) || unicode.IsControl(first) {
		return "'" + value
	}
	return value
}
