package fileimport

import (
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/fileimport/tabular"
)

const maxColumnCount = 5000

// delimitedFormat is the rowFormat of CSV and other delimited text. It infers the type of each column.
type delimitedFormat struct {
	options *EventFileOptions
	// roleIndexes holds the index of the column of each columnRole (user id, time, event name, message id), or -1.
	roleIndexes     [roleCount]int
	propertyColumns []*column
	// idColumns has entries only for userIDRole and messageIDRole.
	idColumns [roleCount]*column
	// observedColumns is propertyColumns followed by idColumns. It is nil until the first pass has started.
	observedColumns []*column
	decimalMark     byte

	// reader is the current pass, and cells is its current row.
	reader *tabular.Reader
	cells  []string
}

// startPass finds the header. On the first pass it also assigns the header's columns to roles and properties.
func (d *delimitedFormat) startPass(lines *tabular.LineReader) error {
	roleColumns := d.options.listRoleColumnNames()
	reader, err := tabular.NewReader(lines, tabular.Layout{
		Delimiter:       d.options.Delimiter,
		Columns:         d.options.Columns,
		RequiredColumns: slices.DeleteFunc(roleColumns[:], func(name string) bool { return name == "" }),
	})
	if err != nil {
		return err
	}
	d.reader = reader
	if d.observedColumns != nil {
		return nil
	}

	header := reader.Columns()
	if len(header) > maxColumnCount {
		return fmt.Errorf("the header has %d columns, and the limit is %d", len(header), maxColumnCount)
	}
	d.roleIndexes, err = d.options.findRoleIndexes(header)
	if err != nil {
		if slices.ContainsFunc(header, isPlainInteger) {
			return fmt.Errorf("%w (if the file has no header, name its columns with --columns)", err)
		}
		return err
	}
	d.createColumns(header)
	return nil
}

// createColumns creates a property for each named column of header that has no role, and a column for the user ids and
// for the message ids.
func (d *delimitedFormat) createColumns(header []string) {
	usedNames := map[string]bool{}
	for index, columnName := range header {
		if columnName == "" || slices.Contains(d.roleIndexes[:], index) {
			continue
		}
		name := d.choosePropertyName(columnName, header, usedNames)
		usedNames[name] = true
		jsonKey := append(canonicaljson.AppendString(nil, name), ':')
		property := &column{index: index, propertyName: name, jsonKey: jsonKey}
		d.propertyColumns = append(d.propertyColumns, property)
	}
	d.observedColumns = slices.Clone(d.propertyColumns)
	for _, role := range []columnRole{userIDRole, messageIDRole} {
		if d.roleIndexes[role] >= 0 {
			d.idColumns[role] = &column{index: d.roleIndexes[role]}
			d.observedColumns = append(d.observedColumns, d.idColumns[role])
		}
	}
}

// choosePropertyName returns a name for the column columnName that is not in usedNames. It adopts the case of a known
// property unless another column of header has that exact name, and adds a suffix to a duplicate: note, note_2.
func (d *delimitedFormat) choosePropertyName(columnName string, header []string, usedNames map[string]bool) string {
	base := d.options.normalizePropertyCase(columnName)
	if slices.Contains(header, base) {
		base = columnName
	}
	name := base
	for suffix := 2; usedNames[name] || (name != base && slices.Contains(header, name)); suffix++ {
		name = fmt.Sprintf("%s_%d", base, suffix)
	}
	return name
}

// nextRow implements rowFormat. A row whose number of cells differs from the header's gets a skipReason.
func (d *delimitedFormat) nextRow() (rawRow, error) {
	cells, err := d.reader.Next()
	if err != nil {
		return rawRow{}, err
	}
	d.cells = cells
	row := rawRow{lineNumber: d.reader.LineNumber()}
	if len(cells) != len(d.reader.Columns()) {
		row.skipReason = skipWrongFieldCount
		return row, nil
	}
	for role, index := range d.roleIndexes {
		if index >= 0 {
			row.cells[role] = cells[index]
		}
	}
	return row, nil
}

// observeRow adds the current row's cells to the type statistics of their columns.
func (d *delimitedFormat) observeRow() {
	for _, c := range d.observedColumns {
		c.observeCell(cellSample{lineNumber: d.reader.LineNumber(), value: d.cells[c.index]})
	}
}

// finishInference sets d.decimalMark. It fails if the file's numbers are ambiguous.
func (d *delimitedFormat) finishInference() error {
	decimalMark, err := inferDecimalMark(d.options.DecimalMark, d.observedColumns)
	if err != nil {
		return err
	}
	d.decimalMark = decimalMark
	return nil
}

// parseID returns the id in the current row's cell for role, without a zero fraction such as .0. If every id in the
// column is a number, it also removes a spreadsheet's number formatting, as in 17,850.
func (d *delimitedFormat) parseID(role columnRole) string {
	id := d.cells[d.roleIndexes[role]]
	if !isPlainInteger(id) && isDigit(id[0]) && d.idColumns[role].isNumeric() {
		if number, ok := appendNumber(nil, id, d.decimalMark); ok {
			id = string(number)
		}
	}
	return trimZeroFraction(id)
}

// appendProperties appends the current row's property columns to out, as a JSON object.
func (d *delimitedFormat) appendProperties(out []byte) []byte {
	out = append(out, '{')
	for _, c := range d.propertyColumns {
		out = c.appendMember(out, d.cells[c.index], d.decimalMark)
	}
	return append(out, '}')
}

func (d *delimitedFormat) listPropertyNames() []string {
	names := make([]string, len(d.propertyColumns))
	for i, c := range d.propertyColumns {
		names[i] = c.propertyName
	}
	return names
}
