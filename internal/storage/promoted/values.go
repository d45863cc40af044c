package promoted

import (
	"github.com/shopspring/decimal"
	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// typicalValueBytes is about the size of one value of a promoted field.
const typicalValueBytes = 16

// ComputeColumns returns the columns of catalog for rows, which are about to be inserted into events. getJSON returns a
// row's properties and context. It parses each document once, whereas ClickHouse would parse it once for each field.
func ComputeColumns[Row any](
	catalog Catalog, rows []Row, getJSON func(*Row) (properties, context string),
) []clickhouse.Column {
	if len(catalog) == 0 {
		return nil
	}
	// buffers[i] is the concatenation of the values of catalog[i], and endOffsets[i] has the end of each in it.
	buffers := make([][]byte, len(catalog))
	endOffsets := make([][]int, len(catalog))
	for i := range catalog {
		buffers[i] = make([]byte, 0, typicalValueBytes*len(rows))
		endOffsets[i] = make([]int, len(rows))
	}
	var propertiesParser, contextParser fastjson.Parser
	for rowIndex := range rows {
		propertiesJSON, contextJSON := getJSON(&rows[rowIndex])
		// Invalid JSON has no fields.
		properties, _ := propertiesParser.Parse(propertiesJSON)
		context, _ := contextParser.Parse(contextJSON)
		for i := range catalog {
			document := properties
			if catalog[i].Variable == "context" {
				document = context
			}
			buffers[i] = catalog[i].AppendColumnValue(buffers[i], document)
			endOffsets[i][rowIndex] = len(buffers[i])
		}
	}

	var columns []clickhouse.Column
	parseNumber := func(value *string) *decimal.Decimal { return expr.ParseColumnNumber(*value) }
	for i, column := range catalog {
		values := splitAt(string(buffers[i]), endOffsets[i])
		columns = append(columns, clickhouse.Column{Name: column.ColumnName(), Values: values})
		if column.HasNumberColumn {
			columns = append(columns, clickhouse.NewColumn(column.NumberColumnName(), values, parseNumber))
		}
	}
	return columns
}

// splitAt returns the consecutive substrings of joined that end at endOffsets.
func splitAt(joined string, endOffsets []int) []string {
	values := make([]string, len(endOffsets))
	start := 0
	for i, end := range endOffsets {
		values[i] = joined[start:end]
		start = end
	}
	return values
}
