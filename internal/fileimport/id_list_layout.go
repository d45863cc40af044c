package fileimport

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/fileimport/tabular"
)

var (
	// idColumnPattern matches the name of a column of ids in any position: id, user_id or CustomerID, but not david.
	idColumnPattern = regexp.MustCompile(
		`^((?i:(user|customer|anonymous|member|account|u|uu|[\pL _.-]+[ _.-])?ids?)|\pL*\p{Ll}I[dD]s?)$`)
	// firstIDColumnPattern matches a name that counts only in the first cell, because in other cells it may be a value.
	firstIDColumnPattern = regexp.MustCompile(`^(?i:users?|customers?|members?|e-?mails?|phones?)$`)
	// anyDelimiterPattern matches any common delimiter, with the quotes and spaces around it.
	anyDelimiterPattern = regexp.MustCompile(`["\s]*[,;\t|]["\s]*`)
)

// newIDListReader infers the header and the columns of an id list. It returns nil for an empty file.
func newIDListReader(source *tabular.Source, options IDListOptions) (*idListReader, error) {
	lines, err := source.NewLineReader(nil)
	if err != nil || len(lines.Head()) == 0 {
		return nil, err
	}
	idColumn := options.IDColumn
	if idColumn == "" && !options.NoHeader {
		idColumn, err = detectIDColumn(lines.Head(), cmp.Or(options.IDFlag, "--id"))
		if err != nil {
			return nil, err
		}
	}
	if idColumn == "" {
		return newHeaderlessIDListReader(source, lines, options)
	}

	layout := tabular.Layout{Delimiter: options.Delimiter, RequiredColumns: []string{idColumn}}
	rows, err := tabular.NewReader(lines, layout)
	if err != nil {
		return nil, err
	}
	idIndex, err := tabular.FindColumnIndex(rows.Columns(), idColumn)
	if err != nil {
		return nil, err
	}
	valueIndex := -1
	if !options.IDsOnly {
		valueIndex, err = findValueColumnIndex(rows.Columns(), idIndex, options.ValueColumn)
		if err != nil {
			return nil, err
		}
	}
	return &idListReader{Reader: rows, idIndex: idIndex, valueIndex: valueIndex, hasHeader: true}, nil
}

// detectIDColumn searches head, the first lines of a file, for a header, and returns the name of its column of ids. It
// returns "" if the file has no header, and an error that suggests idFlag if that is unclear.
func detectIDColumn(head []string, idFlag string) (string, error) {
	// firstCells holds the first cell of each line before the current one.
	var firstCells []string
	for i, line := range head {
		cells := anyDelimiterPattern.Split(strings.Trim(line, "\" "), -1)
		names := findIDColumnNames(cells)
		switch {
		case len(names) > 0 && slices.ContainsFunc(firstCells, isPossibleID):
			return "", fmt.Errorf("line %d looks like a header, but the lines above it look like data; "+
				"pass %s %q to leave them out, or --no-header", i+1, idFlag, names[0])
		case len(names) > 1:
			return "", fmt.Errorf("line %d: any of %q may hold the ids; name one with %s", i+1, names, idFlag)
		case len(names) == 1:
			return names[0], nil
		case cells[0] != "" && !strings.HasPrefix(strings.ToLower(line), "sep="):
			firstCells = append(firstCells, cells[0])
		}
	}
	if startsWithPossibleHeader(firstCells) {
		return "", fmt.Errorf("%q, at the top, is unlike the ids below it; "+
			"pass %s %[1]q if it is a header, or --no-header if it is an id", firstCells[0], idFlag)
	}
	return "", nil
}

// findIDColumnNames returns the cells that look like the name of a column of ids. If there are none, a first cell such
// as "email" or "user" counts.
func findIDColumnNames(cells []string) []string {
	var names []string
	for _, cell := range cells {
		if idColumnPattern.MatchString(cell) {
			names = append(names, cell)
		}
	}
	if len(names) == 0 && firstIDColumnPattern.MatchString(cells[0]) {
		return cells[:1]
	}
	return names
}

// startsWithPossibleHeader reports whether cells[0] differs in form from the other cells: either it is the only one
// without a digit, or it cannot be an id while the last cell can.
func startsWithPossibleHeader(cells []string) bool {
	if len(cells) < 2 {
		return false
	}
	if hasNoDigit(cells[0]) && !slices.ContainsFunc(cells[1:], hasNoDigit) {
		return true
	}
	return !isPossibleID(cells[0]) && isPossibleID(cells[len(cells)-1])
}

// isPossibleID reports whether cell could be an id rather than a title or a comment: it has no space, and does not
// start with #. cell must not be empty.
func isPossibleID(cell string) bool { return !strings.Contains(cell, " ") && cell[0] != '#' }

func hasNoDigit(cell string) bool { return !strings.ContainsAny(cell, "0123456789") }

// findValueColumnIndex returns the index of the column called name. If name is empty, it chooses the column called
// "value", or else the only named column other than idIndex. It returns -1 if there is no other column.
func findValueColumnIndex(columns []string, idIndex int, name string) (int, error) {
	if name != "" {
		return tabular.FindColumnIndex(columns, name)
	}
	var candidates []int
	for i, columnName := range columns {
		if strings.EqualFold(columnName, "value") {
			return tabular.FindColumnIndex(columns, columnName)
		}
		if i != idIndex && columnName != "" {
			candidates = append(candidates, i)
		}
	}
	switch len(candidates) {
	case 0:
		return -1, nil
	case 1:
		return candidates[0], nil
	}
	return 0, fmt.Errorf("any of the columns %.40q may hold the values; name one with --value, or pass --ids-only",
		columns)
}

// newHeaderlessIDListReader returns a reader of lines that takes ids from the first column, and values from the second
// if there is one.
func newHeaderlessIDListReader(
	source *tabular.Source, lines *tabular.LineReader, options IDListOptions,
) (*idListReader, error) {
	columnCount, err := detectColumnCount(source, options.Delimiter)
	if err != nil {
		return nil, err
	}
	hasOnlyPipeDelimiters := !strings.ContainsAny(strings.Join(lines.Head(), ""), ",;\t")
	switch {
	case options.ValueColumn != "":
		return nil, errors.New("--value names a column, and no header was found; name the column of ids too, with --id")
	case columnCount > 1 && options.Delimiter == "" && hasOnlyPipeDelimiters:
		return nil, errors.New(`"|" may separate ids from values, or be part of the ids; ` +
			`pass --delimiter "|" if it separates them, or else --delimiter ","`)
	case columnCount > 2 && !options.IDsOnly:
		return nil, fmt.Errorf("the file has %d columns and no header that names the ids; "+
			"write an id on each line, or name columns with --id and --value", columnCount)
	}

	layout := tabular.Layout{Delimiter: options.Delimiter, Columns: make([]string, columnCount)}
	rows, err := tabular.NewReader(lines, layout)
	if err != nil {
		return nil, err
	}
	valueIndex := columnCount - 1
	if columnCount == 1 || options.IDsOnly {
		valueIndex = -1
	}
	return &idListReader{Reader: rows, idIndex: 0, valueIndex: valueIndex}, nil
}

// detectColumnCount returns the width of a typical row of source: the row that tabular.NewReader would take as the
// header.
func detectColumnCount(source *tabular.Source, delimiter string) (int, error) {
	lines, err := source.NewLineReader(nil)
	if err != nil {
		return 0, err
	}
	rows, err := tabular.NewReader(lines, tabular.Layout{Delimiter: delimiter})
	if err != nil {
		return 0, err
	}
	return len(rows.Columns()), nil
}
