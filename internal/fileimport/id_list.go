package fileimport

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/pflag"

	"footfall.dev/footfall/internal/fileimport/tabular"
)

// IDListOptions override what ReadIDList would infer. Most files need none.
type IDListOptions struct {
	// IDColumn and ValueColumn name the columns of ids and of values.
	IDColumn, ValueColumn string
	// NoHeader makes the first line data.
	NoHeader bool
	// IDsOnly gives every id the value true, and ignores the other columns.
	IDsOnly bool
	// ValuesAsStrings makes every value a JSON string.
	ValuesAsStrings bool
	// Delimiter is one character, or tab.
	Delimiter string
	// Encoding is the WHATWG name of the file's encoding. The caller passes it to tabular.Open.
	Encoding string
	// IDFlag is the name, in error messages, of the flag that sets IDColumn. The default is --id.
	IDFlag string
}

// AddFlags binds a flag to every option except IDFlag.
func (o *IDListOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.IDColumn, "id", "", "name of the column of ids (default: inferred from the header)")
	flags.StringVar(&o.ValueColumn, "value", "", "name of the column of values, if the file has several other columns")
	flags.BoolVar(&o.IDsOnly, "ids-only", false, "give every id the value true, and ignore the other columns")
	flags.BoolVar(&o.ValuesAsStrings, "text", false,
		"store every value as a string, even if it is a valid number, boolean or list")
	o.AddLayoutFlags(flags)
}

// AddLayoutFlags binds flags to NoHeader, Delimiter and Encoding only.
func (o *IDListOptions) AddLayoutFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.NoHeader, "no-header", false, "treat the first line as data")
	flags.StringVar(&o.Delimiter, "delimiter", "", "character between cells, or tab (default: inferred)")
	flags.StringVar(&o.Encoding, "encoding", "", "encoding of a file that is not UTF-8, such as windows-1252")
}

// IDListSummary describes what ReadIDList read.
type IDListSummary struct {
	// RowCount counts the usable rows, and SkippedCount the others, which lack an id or a value.
	RowCount, SkippedCount int
	// ValueColumn is the name of the column of values. It is empty if the file has no header or no values.
	ValueColumn string
}

// idListReader reads the rows of an id list whose layout is known.
type idListReader struct {
	*tabular.Reader
	idIndex int
	// valueIndex is -1 if the list has no values.
	valueIndex int
	hasHeader  bool
	// lastNumber and lastString are the latest values of those types, or nil if there has been none.
	lastNumber, lastString jsontext.Value
}

// ReadIDList calls visit with each id in source, an open file, and its value as JSON. In a list without values, every
// value is true. It skips, and counts in the summary, each row that lacks an id or a value.
func ReadIDList(
	source *tabular.Source, options IDListOptions, visit func(id string, value jsontext.Value) error,
) (IDListSummary, error) {
	var summary IDListSummary
	reader, err := newIDListReader(source, options)
	if err != nil || reader == nil {
		return summary, err
	}
	if reader.valueIndex >= 0 {
		summary.ValueColumn = reader.Columns()[reader.valueIndex]
	}
	for {
		cells, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return summary, nil
		}
		if err != nil {
			return summary, err
		}
		id, value, err := reader.parseRow(cells, options.ValuesAsStrings)
		if err != nil {
			return summary, fmt.Errorf("line %d: %w", reader.LineNumber(), err)
		}
		if id == "" || value == nil {
			summary.SkippedCount++
			continue
		}
		summary.RowCount++
		if err := visit(id, value); err != nil {
			return summary, err
		}
	}
}

// parseRow returns the id and the value in cells. An empty id or a nil value means that the row is skipped.
func (r *idListReader) parseRow(cells []string, valuesAsStrings bool) (id string, value jsontext.Value, err error) {
	columns := r.Columns()
	if len(cells) > len(columns) {
		return "", nil, fmt.Errorf("it has %d cells where the others have %d; "+
			"quote a cell that holds the delimiter, or pass --delimiter", len(cells), len(columns))
	}
	isTooShort := len(cells) <= max(r.idIndex, r.valueIndex)
	isRepeatedHeader := r.hasHeader && slices.Equal(cells, columns)
	if isTooShort || isRepeatedHeader {
		return "", nil, nil
	}

	id, err = parseIDCell(cells[r.idIndex])
	if err != nil {
		return "", nil, err
	}
	if r.valueIndex < 0 {
		return id, jsontext.Value("true"), nil
	}
	value, err = parseValueCell(cells[r.valueIndex], valuesAsStrings)
	if err != nil {
		return "", nil, err
	}
	return id, value, r.recordAndCheckValueType(value)
}

// recordAndCheckValueType records value, and fails once the list has both a number and a string. Such a string is
// usually a number in another notation.
func (r *idListReader) recordAndCheckValueType(value jsontext.Value) error {
	switch value.Kind() {
	case '0':
		r.lastNumber = value
	case '"':
		r.lastString = value
	}
	if r.lastNumber != nil && r.lastString != nil {
		return fmt.Errorf("the values mix numbers, such as %.40s, and text, such as %.40s; %s",
			r.lastNumber, r.lastString, numberFormatAdvice)
	}
	return nil
}

const numberFormatAdvice = "write numbers as -1234.5, or pass --text to keep every value as text"

var (
	// missingValuePattern matches a placeholder for a missing value, in lower case.
	missingValuePattern = regexp.MustCompile(`^(null|nan|#?n/a|\\n|#(div/0|null|num|ref|value)!|#name\?)$`)
	plainNumberPattern  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)
	// ambiguousNumberPattern matches a number whose value depends on the locale, or that a spreadsheet has rounded.
	ambiguousNumberPattern = regexp.MustCompile(`^[-−]?\p{Sc}?(` +
		`\d[\d.'’ \x{a0}\x{202f}]*,[\d,.]*\d|` + // with a comma
		`\d{1,3}(['’ \x{a0}\x{202f}]\d{3})+(\.\d+)?|` + // grouped by spaces or apostrophes
		`\d\.\d+[eE][-+]\d+` + // in scientific notation
		`)$|^−\d`) // or with a Unicode minus sign
)

// parseValueCell returns cell as a JSON boolean, number, array or string, or nil if its value is missing. If asString
// is set, every cell that is not empty is a string. It removes trailing zeros from a number's fraction, and fails for a
// cell that matches ambiguousNumberPattern.
func parseValueCell(cell string, asString bool) (jsontext.Value, error) {
	if cell == "" {
		return nil, nil
	}
	if asString {
		return jsontext.AppendQuote(nil, cell)
	}
	lowerCase := strings.ToLower(cell)
	value := jsontext.Value(cell)
	switch {
	case missingValuePattern.MatchString(lowerCase):
		return nil, nil
	case lowerCase == "true" || lowerCase == "false":
		return jsontext.Value(lowerCase), nil
	case plainNumberPattern.MatchString(cell):
		if strings.Contains(cell, ".") {
			cell = strings.TrimSuffix(strings.TrimRight(cell, "0"), ".")
		}
		return jsontext.Value(cell), nil
	case ambiguousNumberPattern.MatchString(cell):
		return nil, fmt.Errorf("%q may be a number; %s", cell, numberFormatAdvice)
	case cell[0] == '[' && value.IsValid():
		err := value.Compact()
		return value, err
	}
	return jsontext.AppendQuote(nil, cell)
}
