package fileimport_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/test/assert"
)

// An import's id and its rows' message ids are stored with the events. If either changed, a file that was imported
// before would be loaded a second time, and `footfall import --undo FILE` would not find it.

const goldenCSV = "\ufeffOrders\r\n" +
	"user;time;event;Total;Paid;Code;Note\r\n" +
	"17850.0;13.02.2024 18:05;buy;1.234,50 €;TRUE;007;\"a\tb \"\"c\"\" \\ <é>\r\nd\"\r\n" +
	"\r\n" +
	";14.02.2024 09:00;buy;1,00;false;1;skipped\r\n" +
	"ann;14.02.2024 09:00:01,250;view;NA;false;85123A;\r\n"

const goldenJSONLines = `{"user":42,"time":1707818700,"event":"buy","n":1.10,"s":"a\n\t\b\"\\/\u00e9\u2028",` +
	`"o":{"k":1,"j":[NaN,007,null],"k":2},"empty":""}

{"id":"m-1","user":"ann","time":"2024-02-14T09:00:01.25+01:00","event":"view","a":1,"a":2,"code":007}
`

// The import id and the events that are derived from a file must not change between versions.
func TestGolden_ImportIDAndEvents(t *testing.T) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(goldenCSV))
	assert.NoError(t, errors.Join(err, writer.Close()))

	csvEvents := []string{
		`23de582c577afe3a-3 17850 buy 2024-02-13T10:05:00Z ` +
			`{"Total":1234.50,"Paid":true,"Code":"007","Note":"a\tb \"c\" \\ <é>\nd"}`,
		`23de582c577afe3a-7 ann view 2024-02-14T01:00:01.25Z {"Paid":false,"Code":"85123A"}`,
	}
	for _, test := range []struct {
		name            string
		content         string
		messageIDColumn string
		expectedID      string
		expectedEvents  []string
	}{
		{name: "CSV", content: goldenCSV, expectedID: "23de582c577afe3a", expectedEvents: csvEvents},
		{name: "gzip", content: compressed.String(), expectedID: "23de582c577afe3a", expectedEvents: csvEvents},
		{name: "JSON Lines", content: goldenJSONLines, expectedID: "28630928afcc2663", expectedEvents: []string{
			`28630928afcc2663-1 42 buy 2024-02-13T10:05:00Z ` +
				`{"n":1.10,"s":"a\n\t\b\"\\/é` + "\u2028" + `","o":{"k":2,"j":["NaN","007",null]}}`,
			`28630928afcc2663-3 ann view 2024-02-14T08:00:01.25Z {"id":"m-1","a":2,"code":"007"}`,
		}},
		{
			name:            "message id column",
			content:         goldenJSONLines,
			messageIDColumn: "id",
			expectedID:      "28630928afcc2663",
			expectedEvents:  []string{`m-1 ann view 2024-02-14T08:00:01.25Z {"a":2,"code":"007"}`},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "events")
			assert.NoError(t, os.WriteFile(path, []byte(test.content), 0o600))
			file, err := fileimport.OpenEventFile(path, fileimport.EventFileOptions{
				UserIDColumn:    "user",
				TimeColumn:      "time",
				EventColumn:     "event",
				MessageIDColumn: test.messageIDColumn,
				TimeZone:        time.FixedZone("", 8*3600),
			}, nil)
			assert.NoError(t, err)

			var events []string
			err = file.ForEachRow(func(row fileimport.EventRow) error {
				timestamp := row.Time.UTC().Format(time.RFC3339Nano)
				events = append(events,
					fmt.Sprintf("%s %s %s %s %s", row.MessageID, row.UserID, row.Event, timestamp, row.Properties))
				return nil
			})
			assert.NoError(t, errors.Join(err, file.Close()))
			assert.DeepEqual(t, "events", events, test.expectedEvents)
			assert.Equal(t, "id of the import", file.ImportID(), test.expectedID)

			undoID, err := fileimport.ComputeImportID(path, "")
			assert.NoError(t, err)
			assert.Equal(t, "id that an undo computes", undoID, test.expectedID)
		})
	}
}
