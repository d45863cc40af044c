package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf16"

	"footfall.dev/footfall/internal/httpapi/wire"
)

// millisecondTimeLayout is the layout of event times in text output.
const millisecondTimeLayout = "2006-01-02 15:04:05.000"

// printJSON writes value as one line of JSON.
func printJSON(out io.Writer, value any) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// newTableWriter returns a writer that aligns tab-separated cells in columns. It writes to out when it is flushed.
func newTableWriter(out io.Writer) *tabwriter.Writer {
	return tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
}

// printTable writes lines of tab-separated cells in aligned columns.
func printTable(out io.Writer, lines []string) error {
	table := newTableWriter(out)
	if _, err := fmt.Fprintln(table, strings.Join(lines, "\n")); err != nil {
		return err
	}
	return table.Flush()
}

// escapeForTerminal quotes value if it has a newline or another control character. All event data must pass through it
// before it is printed, because anyone with a public write key can choose an id or a property.
func escapeForTerminal(value string) string {
	if strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(value)
	}
	return value
}

// escapeJSONForTerminal replaces the non-graphic characters that compactJSON may contain unescaped, such as C1
// controls, by \u escapes. The result is equivalent JSON.
func escapeJSONForTerminal(compactJSON string) string {
	var escaped []byte
	for _, r := range compactJSON {
		if strconv.IsGraphic(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, codeUnit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, codeUnit)
		}
	}
	return string(escaped)
}

// formatPercent returns part as a percentage of total, or "-" if total is 0.
func formatPercent(part, total int64) string {
	if total == 0 {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(total))
}

// formatOptionalPercent formats a percentage that the api worker computed, or returns "-" if percent is nil.
func formatOptionalPercent(percent *float64) string {
	if percent == nil {
		return "-"
	}
	return fmt.Sprintf("%.1f%%", *percent)
}

// formatCount returns count followed by the singular or plural noun, as in "1 person" and "2 people".
func formatCount[Count int | int64 | uint64](count Count, singular, plural string) string {
	if count == 1 {
		return "1 " + singular
	}
	return fmt.Sprintf("%d %s", count, plural)
}

// appendRoundingNote appends a note to lines if the api worker rounded the counts in them.
func appendRoundingNote(lines []string, precision wire.Precision) []string {
	if precision.Rounded {
		return append(lines, "Counts are rounded down to tens, because you may not read people.")
	}
	return lines
}
