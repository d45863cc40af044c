package tabular

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// Reader splits lines into rows of cells, with the quoting of RFC 4180.
//
// It does not use encoding/csv. That package rejects a bare quote (12" pizza) and spaces around a quoted cell; with
// LazyQuotes, one unbalanced quote makes it read all following rows as a single cell, without an error.
type Reader struct {
	lines     *LineReader
	delimiter string
	columns   []string
	// maxPaddedWidth is the largest number of cells in a row that counts as padded: Next drops such a row's empty cells
	// beyond columns. It exceeds len(columns) in a file whose rows end with a delimiter.
	maxPaddedWidth int

	// cells is the current row, and lineNumber is the line on which it starts.
	cells      []string
	lineNumber int
}

// Columns returns the column names. A column whose header cell is blank has an empty name.
func (r *Reader) Columns() []string { return r.columns }

// LineNumber returns the 1-based number of the line on which the row that Next last returned starts.
func (r *Reader) LineNumber() int { return r.lineNumber }

// Next returns the trimmed cells of the next row that is not blank, or io.EOF. If the file pads its rows with empty
// cells beyond the last column, those are dropped. The next call reuses the slice.
func (r *Reader) Next() ([]string, error) {
	for {
		line, err := r.lines.Next()
		if err != nil {
			return nil, err
		}
		r.lineNumber = r.lines.LineNumber()
		if err := r.splitRow(line); err != nil {
			return nil, err
		}
		filledWidth := measureFilledWidth(r.cells)
		if filledWidth == 0 {
			continue
		}
		if len(r.cells) > r.maxPaddedWidth {
			// An unquoted delimiter may have shifted the cells after it, so the caller must see the excess.
			return r.cells, nil
		}
		width := min(len(r.cells), max(filledWidth, len(r.columns)))
		return r.cells[:width], nil
	}
}

// measureFilledWidth returns the number of cells up to and including the last that is not empty.
func measureFilledWidth(cells []string) int {
	width := len(cells)
	for width > 0 && cells[width-1] == "" {
		width--
	}
	return width
}

// splitRow sets r.cells to the cells of the row that starts with line. A quoted cell may consume further lines.
func (r *Reader) splitRow(line string) error {
	r.cells = r.cells[:0]
	remaining := line
	for {
		cell, after, hasMore := strings.Cut(remaining, r.delimiter)
		cell = strings.TrimSpace(cell)
		if strings.HasPrefix(cell, `"`) {
			var err error
			cell, after, hasMore, err = r.cutQuotedCell(remaining)
			if err != nil {
				return err
			}
		}
		r.cells = append(r.cells, cell)
		if !hasMore {
			return nil
		}
		remaining = after
	}
}

// cutQuotedCell is strings.Cut at r.delimiter for input that starts with a quoted cell. If the cell spans lines, it
// reads them from r.lines, and after is the rest of the last one.
func (r *Reader) cutQuotedCell(input string) (cell, after string, found bool, err error) {
	startLine := r.lines.LineNumber()
	_, content, _ := strings.Cut(input, `"`)
	var previousLines strings.Builder
	quoteIndex := findClosingQuoteIndex(content)
	for quoteIndex < 0 {
		previousLines.WriteString(content + "\n")
		content, err = r.lines.Next()
		if errors.Is(err, io.EOF) || previousLines.Len() > maxRowBytes {
			return "", "", false, newUnclosedQuoteError(startLine, input)
		}
		if err != nil {
			return "", "", false, err
		}
		quoteIndex = findClosingQuoteIndex(content)
	}

	trailing, after, found := strings.Cut(content[quoteIndex+1:], r.delimiter)
	switch {
	case strings.TrimSpace(trailing) == "":
		cell = strings.ReplaceAll(previousLines.String()+content[:quoteIndex], `""`, `"`)
	case previousLines.Len() == 0:
		// The quotes are part of the value, as in: "Big" box
		cell = `"` + content[:quoteIndex+1] + trailing
	default:
		return "", "", false, newUnclosedQuoteError(startLine, input)
	}
	return strings.TrimSpace(cell), after, found, nil
}

// findClosingQuoteIndex returns the index of the first quote in content that is not doubled, or -1.
func findClosingQuoteIndex(content string) int {
	for i := 0; i < len(content); i++ {
		if content[i] != '"' {
			continue
		}
		if !strings.HasPrefix(content[i:], `""`) {
			return i
		}
		i++
	}
	return -1
}

func newUnclosedQuoteError(lineNumber int, input string) error {
	return fmt.Errorf("line %d: the quote that opens %.40q is never closed; close it or remove it", lineNumber, input)
}
