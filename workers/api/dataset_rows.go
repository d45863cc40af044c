package api

import (
	"bufio"
	"context"
	"encoding/csv"
	"io"
	"net/http"
	"strconv"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/query/dataset"
)

// handleDatasetRows streams the rows of a dataset's last successful build, as CSV or Parquet.
func (s *server) handleDatasetRows(w http.ResponseWriter, r *http.Request) error {
	return s.streamExport(w, r, func(ctx context.Context, output *exportWriter) error {
		snapshot, err := s.loadSnapshot(ctx, s.catalog.CurrentIndex)
		if err != nil {
			return err
		}
		build, err := snapshot.getBuild(buildstore.Ref{Kind: plan.KindDataset, Name: r.PathValue("name")})
		if err != nil {
			return err
		}
		buffered := bufio.NewWriterSize(output, streamBufferBytes)
		writer, contentType, err := newDatasetWriter(buffered, r.URL.Query().Get("format"), build.Dataset)
		if err != nil {
			return err
		}
		output.header.Set("Content-Type", contentType)
		output.header.Set("Footfall-Rows", strconv.FormatInt(*build.Dataset.Rows, 10))

		rows := dataset.Rows{DB: s.db, Dataset: build.Name, RunID: build.RunID}
		if err := rows.ForEach(ctx, build.Dataset, writer.writeRow); err != nil {
			return err
		}
		if err := writer.finishFile(); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// datasetWriter encodes a dataset's rows in one file format.
type datasetWriter interface {
	// writeRow encodes row, and does not retain it.
	writeRow(row *dataset.Row) error
	// finishFile writes any buffered rows and the format's footer.
	finishFile() error
}

// newDatasetWriter returns a datasetWriter to w, and its media type. format is "parquet", or "csv" or empty for CSV.
// For CSV it also writes the header row.
func newDatasetWriter(w io.Writer, format string, stats v1alpha1.DatasetStats) (datasetWriter, string, error) {
	switch format {
	case "", "csv":
		writer := &datasetCSVWriter{writer: csv.NewWriter(w)}
		return writer, contentTypeCSV, writer.writer.Write(dataset.ColumnNames(stats))
	case "parquet":
		return newDatasetParquetWriter(w, stats), contentTypeParquet, nil
	}
	return nil, "", newBadRequestError("format is %q, and must be csv or parquet", format)
}

// datasetCSVWriter is the datasetWriter for CSV.
type datasetCSVWriter struct {
	writer *csv.Writer
	// cells is reused for each row.
	cells []string
}

// writeRow implements datasetWriter. It escapes strings that a spreadsheet might evaluate, and leaves the cell of a
// missing value empty.
func (w *datasetCSVWriter) writeRow(row *dataset.Row) error {
	w.cells = append(w.cells[:0], row.Date.Format(time.DateOnly), escapeCSVCell(row.UserID), escapeCSVCell(row.Bucket))
	for _, index := range row.Indexes {
		cell := ""
		if index != nil {
			cell = index.String()
		}
		w.cells = append(w.cells, cell)
	}
	for _, tag := range row.Tags {
		w.cells = append(w.cells, formatCSVCell([]byte(tag)))
	}
	w.cells = append(w.cells, escapeCSVCell(row.Person))
	return w.writer.Write(w.cells)
}

// finishFile writes the buffered rows.
func (w *datasetCSVWriter) finishFile() error {
	w.writer.Flush()
	return w.writer.Error()
}
