package api

import (
	"cmp"
	"io"
	"math/big"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/shopspring/decimal"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/dataset"
)

// maxCellsPerRowGroup bounds the writer's memory, because Parquet buffers a whole row group to write it by column.
const maxCellsPerRowGroup = 500_000

// An index (a numeric metric column of a dataset) is a Decimal(38, 9), which Parquet stores in 16 bytes.
const (
	decimalPrecision = 38
	decimalScale     = 9
	decimalBytes     = 16
)

// decimalModulus is 2^128. Reducing an integer modulo it gives its two's complement in decimalBytes bytes.
var decimalModulus = new(big.Int).Lsh(big.NewInt(1), 8*decimalBytes)

// orderedGroup is a parquet.Group whose fields are in the order of names. parquet.Group sorts them alphabetically.
type orderedGroup struct {
	parquet.Group
	names []string
}

// Fields returns the group's columns in the order in which they were declared.
func (g orderedGroup) Fields() []parquet.Field {
	fields := g.Group.Fields()
	slices.SortFunc(fields, func(a, b parquet.Field) int {
		return cmp.Compare(slices.Index(g.names, a.Name()), slices.Index(g.names, b.Name()))
	})
	return fields
}

// datasetParquetWriter is the datasetWriter for Parquet. Every column is nullable.
type datasetParquetWriter struct {
	writer *parquet.GenericWriter[any]
	// values is the row being written. It is reused for each row.
	values parquet.Row
}

// newDatasetParquetWriter returns a writer to w with the columns of the build that stats describes.
func newDatasetParquetWriter(w io.Writer, stats v1alpha1.DatasetStats) *datasetParquetWriter {
	columns := orderedGroup{Group: parquet.Group{}, names: dataset.ColumnNames(stats)}
	for _, name := range columns.names {
		var node parquet.Node
		switch {
		case name == "date":
			node = parquet.Date()
		case slices.Contains(stats.Indexes, name):
			node = parquet.Decimal(decimalScale, decimalPrecision, parquet.FixedLenByteArrayType(decimalBytes))
		default:
			node = parquet.String()
		}
		columns.Group[name] = parquet.Optional(node)
	}
	writer := parquet.NewGenericWriter[any](w,
		parquet.NewSchema("dataset", columns),
		parquet.Compression(&parquet.Snappy),
		parquet.MaxRowsPerRowGroup(int64(maxCellsPerRowGroup/len(columns.names))))
	return &datasetParquetWriter{writer: writer}
}

// writeRow implements datasetWriter. It writes a missing index or tag as null.
func (w *datasetParquetWriter) writeRow(row *dataset.Row) error {
	const secondsPerDay = 24 * 60 * 60
	w.values = w.values[:0]
	w.appendValue(parquet.Int32Value(int32(row.Date.Unix() / secondsPerDay)))
	w.appendValue(parquet.ValueOf(row.UserID))
	w.appendValue(parquet.ValueOf(row.Bucket))
	for _, index := range row.Indexes {
		w.appendValue(encodeParquetDecimal(index))
	}
	for _, tag := range row.Tags {
		if tag == "" {
			w.appendValue(parquet.NullValue())
		} else {
			w.appendValue(parquet.ValueOf(wire.FormatValue([]byte(tag))))
		}
	}
	w.appendValue(parquet.ValueOf(row.Person))
	_, err := w.writer.WriteRows([]parquet.Row{w.values})
	return err
}

// appendValue sets the next column of the current row to value.
func (w *datasetParquetWriter) appendValue(value parquet.Value) {
	const repetitionLevel = 0
	definitionLevel := 1
	if value.IsNull() {
		definitionLevel = 0
	}
	columnIndex := len(w.values)
	w.values = append(w.values, value.Level(repetitionLevel, definitionLevel, columnIndex))
}

// finishFile writes the buffered rows and the Parquet footer.
func (w *datasetParquetWriter) finishFile() error { return w.writer.Close() }

// encodeParquetDecimal returns the unscaled integer of number in big-endian two's complement, or null if number is nil.
func encodeParquetDecimal(number *decimal.Decimal) parquet.Value {
	if number == nil {
		return parquet.NullValue()
	}
	unscaled := number.Shift(decimalScale).BigInt()
	unscaled.Mod(unscaled, decimalModulus)
	return parquet.FixedLenByteArrayValue(unscaled.FillBytes(make([]byte, decimalBytes)))
}
