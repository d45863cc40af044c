package tabular

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"footfall.dev/footfall/internal/base/suggest"
)

// maxColumnsInError limits the column names that an error lists.
const maxColumnsInError = 50

// Layout is what the caller knows about a delimited file. NewReader detects whatever is left unset.
type Layout struct {
	// Delimiter is one character, or "tab". If it is empty, a sep= line or the file's first rows determine it.
	Delimiter string
	// Columns names the columns of a file that has no header.
	Columns []string
	// RequiredColumns names columns that the caller needs. They distinguish the header from a title above it.
	RequiredColumns []string
}

// NewReader detects the delimiter and, unless layout.Columns is set, the header row in the head (the first lines) of
// lines. It returns a Reader positioned at the first data row.
func NewReader(lines *LineReader, layout Layout) (*Reader, error) {
	declaredDelimiter := consumeSepLine(lines)
	if layout.Delimiter == "" {
		layout.Delimiter = declaredDelimiter
	}
	delimiters, err := listCandidateDelimiters(layout.Delimiter)
	if err != nil {
		return nil, err
	}
	var rows []sampleRow
	for _, delimiter := range delimiters {
		rows = append(rows, readSampleRows(lines, delimiter)...)
	}
	if len(rows) == 0 {
		return nil, errors.New("the file has no rows")
	}
	if len(layout.Columns) > 0 {
		return newHeaderlessReader(lines, rows, layout.Columns)
	}

	header := slices.MaxFunc(rows, func(a, b sampleRow) int {
		return slices.Compare(a.scoreAsHeader(layout.RequiredColumns), b.scoreAsHeader(layout.RequiredColumns))
	})
	lines.lineNumber = header.endLine
	return header.newReader(lines, header.cells[:measureFilledWidth(header.cells)]), nil
}

// consumeSepLine consumes a first line such as "sep=;", with which Excel declares a file's delimiter, and returns that
// delimiter. It returns "" if the file has no such line.
func consumeSepLine(lines *LineReader) string {
	if len(lines.head) == 0 {
		return ""
	}
	declared, found := strings.CutPrefix(strings.ToLower(strings.Trim(lines.head[0], `" `)), "sep=")
	if !found || declared == "" {
		return ""
	}
	lines.lineNumber = 1
	return string([]rune(declared)[0])
}

// listCandidateDelimiters validates delimiter and returns it alone, or the common delimiters if it is empty.
func listCandidateDelimiters(delimiter string) ([]string, error) {
	switch {
	case delimiter == "":
		return []string{",", ";", "\t", "|"}, nil
	case delimiter == "tab", delimiter == `\t`:
		return []string{"\t"}, nil
	case utf8.RuneCountInString(delimiter) != 1, strings.ContainsAny(delimiter, "\"\r\n"):
		return nil, fmt.Errorf("--delimiter %q must be one character other than a quote, or the word tab", delimiter)
	}
	return []string{delimiter}, nil
}

// sampleRow is a row from the head of a file, split by one candidate delimiter. A row's width is its number of cells.
type sampleRow struct {
	delimiter string
	cells     []string
	// endLine is the number of the row's last line.
	endLine int
	// sameWidthCount is the number of sample rows that delimiter splits into as many cells as this one.
	sameWidthCount int
	// commonWidth is the most frequent width among the rows that delimiter splits.
	commonWidth int
}

// readSampleRows splits the unconsumed head of lines by delimiter, without consuming it.
func readSampleRows(lines *LineReader, delimiter string) []sampleRow {
	reader := Reader{lines: lines.newHeadReader(), delimiter: delimiter}
	var rows []sampleRow
	countByWidth := map[int]int{}
	commonWidth := 0
	for {
		// Any error ends the sample. A wrong delimiter can cause a quoting error; the real pass reports the real ones.
		if _, err := reader.Next(); err != nil {
			break
		}
		rows = append(rows, sampleRow{
			delimiter: delimiter,
			cells:     slices.Clone(reader.cells),
			endLine:   reader.lines.LineNumber(),
		})
		width := len(reader.cells)
		countByWidth[width]++
		if countByWidth[width] > countByWidth[commonWidth] {
			commonWidth = width
		}
	}
	for i := range rows {
		rows[i].sameWidthCount = countByWidth[len(rows[i].cells)]
		rows[i].commonWidth = commonWidth
	}
	return rows
}

// newReader returns a Reader of lines that uses r's delimiter.
func (r sampleRow) newReader(lines *LineReader, columns []string) *Reader {
	return &Reader{
		lines:          lines,
		delimiter:      r.delimiter,
		columns:        columns,
		maxPaddedWidth: max(len(r.cells), r.commonWidth),
	}
}

// scoreAsHeader returns a key for slices.Compare that ranks r as a header: first by the number of requiredColumns that
// it contains, then by the number of delimiters in all rows of its width.
func (r sampleRow) scoreAsHeader(requiredColumns []string) []int {
	matchCount := 0
	for _, name := range requiredColumns {
		if slices.ContainsFunc(r.cells, func(cell string) bool { return strings.EqualFold(cell, name) }) {
			matchCount++
		}
	}
	return []int{matchCount, r.sameWidthCount * (measureFilledWidth(r.cells) - 1)}
}

// hasWidth reports whether r has columnCount cells, or would have after some of its trailing empty cells were dropped.
func (r sampleRow) hasWidth(columnCount int) bool {
	return measureFilledWidth(r.cells) <= columnCount && columnCount <= len(r.cells)
}

// newHeaderlessReader returns a Reader with the delimiter that splits the most rows into len(columns) cells.
func newHeaderlessReader(lines *LineReader, rows []sampleRow, columns []string) (*Reader, error) {
	scoreRow := func(row sampleRow) []int {
		if row.hasWidth(len(columns)) {
			return []int{1, row.sameWidthCount}
		}
		// This rank only selects the most typical row for the error below.
		return []int{0, row.sameWidthCount * (len(row.cells) - 1)}
	}
	best := slices.MaxFunc(rows, func(a, b sampleRow) int { return slices.Compare(scoreRow(a), scoreRow(b)) })
	if !best.hasWidth(len(columns)) {
		return nil, fmt.Errorf("--columns names %d columns, but line %d has %d",
			len(columns), best.endLine, len(best.cells))
	}
	return best.newReader(lines, columns), nil
}

// FindColumnIndex returns the index of name in columns. It ignores case unless a column matches exactly, and fails
// unless exactly one column matches.
func FindColumnIndex(columns []string, name string) (int, error) {
	isMatch := func(column string) bool { return strings.EqualFold(column, name) }
	if slices.Contains(columns, name) {
		isMatch = func(column string) bool { return column == name }
	}
	index := slices.IndexFunc(columns, isMatch)
	if index < 0 {
		listed := columns[:min(len(columns), maxColumnsInError)]
		return 0, fmt.Errorf("no column %q among %.40q%s", name, listed, suggest.FormatHint(name, columns))
	}
	if slices.ContainsFunc(columns[index+1:], isMatch) {
		return 0, fmt.Errorf("more than one column is named %q; rename the others", name)
	}
	return index, nil
}
