package fileimport_test

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/test/assert"
)

// parseOptions returns options for the columns "user" and "time", in a Project at UTC+8, with flags applied on top.
func parseOptions(t testing.TB, flags ...string) fileimport.EventFileOptions {
	t.Helper()
	options := fileimport.EventFileOptions{
		TimeZone:        time.FixedZone("", 8*3600),
		KnownProperties: []string{"Price", "name"},
	}
	flagSet := pflag.NewFlagSet("import", pflag.ContinueOnError)
	options.AddFlags(flagSet)
	assert.NoError(t, flagSet.Parse(append([]string{"--user-id=user", "--time=time", "--event-name=E"}, flags...)))
	return options
}

func writeTempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// readEventFile calls visit with each event of the file at path. It returns the closed file, for its skip summaries and
// property names.
func readEventFile(
	t testing.TB, path string, options fileimport.EventFileOptions, visit func(fileimport.EventRow),
) *fileimport.EventFile {
	t.Helper()
	file, err := fileimport.OpenEventFile(path, options, nil)
	assert.NoError(t, err)
	err = file.ForEachRow(func(row fileimport.EventRow) error {
		visit(row)
		return nil
	})
	assert.NoError(t, errors.Join(err, file.Close()))
	return file
}

// formatEvents reads content with flags, and returns the result of format for each event. It also fails the test if an
// event's properties are not valid JSON in UTF-8.
func formatEvents(t *testing.T, content string, format func(fileimport.EventRow) string, flags ...string) []string {
	t.Helper()
	var results []string
	readEventFile(t, writeTempFile(t, content), parseOptions(t, flags...), func(row fileimport.EventRow) {
		if !json.Valid(row.Properties) || !utf8.Valid(row.Properties) {
			t.Errorf("properties %q are not valid JSON", row.Properties)
		}
		results = append(results, format(row))
	})
	return results
}

// ignoreRow is the visit function for a test that needs only the returned EventFile.
func ignoreRow(fileimport.EventRow) {}

func formatUTCTime(row fileimport.EventRow) string {
	return row.Time.UTC().Format("2006-01-02 15:04:05.999999999")
}

// The same two events are read from the export formats of several tools and locales.
func TestEventFile_CommonExportFormats(t *testing.T) {
	expected := []string{
		`17850 buy 2024-02-01 00:26:00 {"Price":1234.50,"name":"Café"}`,
		`42 見る 2024-02-13 10:05:00 {"Price":2.55}`,
	}
	formatRow := func(row fileimport.EventRow) string {
		return fmt.Sprintf("%s %s %s %s", row.UserID, row.Event, formatUTCTime(row), row.Properties)
	}
	for name, content := range map[string]string{
		"plain": "user,time,event,Price,name\n" +
			"17850,2024-02-01 08:26:00,buy,1234.50,Café\n42,2024-02-13 18:05:00,見る,2.55,\n",
		"German Excel": "\ufeffsep=;\r\nUmsätze 2024;;;;\r\n;;;;\r\nUSER;TIME;EVENT;PRICE;NAME\r\n" +
			"17.850;01.02.2024 08:26;buy;1.234,50 €;Café\r\n\r\n42;13.02.2024 18:05;見る;2,55 €;\r\nSumme;;;viel;\r\n",
		"American Excel": "User\tTime\tEvent\tprice\tName\n" +
			"17850\t2/1/2024 8:26 AM\tbuy\t$1,234.50\tCafé\n42\t2/13/2024 6:05 PM\t見る\t$2.55\t\n",
		"pandas": ",user,time,event,Price,name\n" +
			"0,17850.0,1706747160000,buy,1234.50,Café\n1,42.0,1707818700000,見る,2.55,\n",
		"concatenated": "user,time,event,Price,name\n17850,1706747160,buy,1234.50,Café\n" +
			"user,time,event,Price,name\n42,1707818700,見る,２．５５,\n",
		"JSON Lines": "# orders\n" +
			`{"user":17850,"time":"2024-02-01T00:26:00Z","event":"buy","Price":1234.50,"name":"Caf\u00e9"}` + "\n\n" +
			`{ "USER": "42", "time": 1707818700, "event": "見る", "price": 2.55, "name": null, "x": NaN }`,
	} {
		t.Run(name, func(t *testing.T) {
			actual := formatEvents(t, content, formatRow, "--event-name=", "--event=event")
			assert.DeepEqual(t, "events", actual, expected)
		})
	}
}

// An ambiguous or invalid file, or an invalid flag, fails with a message that names the problem or the fix.
func TestOpenEventFile_Errors(t *testing.T) {
	const valid = "user,time\na,2024-02-01\n"
	for _, test := range []struct{ content, flag, expectedError string }{
		{"user,time\na,01/01/2024\na,01/02/2024\n", "", `line 3: "01/02/2024" could be day first or month first`},
		{"user,time\na,13/02/24\n", "", "--date-order dmy or --date-order ymd"},
		{"user,time\na,13/02/2024\na,02/13/2024\n", "", `line 3: "02/13/2024" is not day first`},
		{"user,time,n\na,2024-02-01,7\na,2024-02-01,1.234\n", "", `line 3: "1.234" could have decimals or thousands`},
		{"user;time;n\na;2024-02-01;1,234\n", "", "--decimal point or --decimal comma"},
		{
			"user;time;n;m\na;2024-02-01;1,5;2.5\n", "",
			`"2.5" has a decimal point, but line 2: "1,5" has a decimal comma`,
		},
		{"user,time\na,45323.5\n", "", "--time-unit"},
		{"user,time\n,2024-02-01\n", "", "no row can be imported: 1 skipped: no user id (first on line 2)"},
		{"user,time\n", "", "no rows below its header"},
		{
			"Report\n\nusr;time;n\na;b;c\n", "",
			`--user-id: no column "user" among ["usr" "time" "n"]; did you mean "usr"?`,
		},
		{"user,time" + strings.Repeat(",a", 5000), "", "5002 columns"},
		{"1,1706747160\n", "", "--columns"},
		{"user,user,time\na,b,2024-02-01\n", "", `more than one column is named "user"`},
		{`{"user":"a","tine":1}`, "", `--time: no column "time" among ["tine" "user"]; did you mean "tine"?`},
		{`{"user":"a","time":1}`, "--columns=a,b", "JSON Lines"},
		{`[{"user":"a"}]`, "", "JSON array"},
		{"{\n\"user\": 1\n}", "", "one object a line"},
		{valid, "--user-id=", "--user-id is required"},
		{valid, "--time=", "--time is required"},
		{valid, "--event=e", "either --event"},
		{valid, "--date-order=dym", `--date-order "dym" must be one of`},
	} {
		options := parseOptions(t, strings.Fields(test.flag)...)
		_, err := fileimport.OpenEventFile(writeTempFile(t, test.content), options, nil)
		assert.Contains(t, err, test.expectedError)
	}
}

func TestEventFile_CountsSkippedRowsByReason(t *testing.T) {
	content := "user,time,event,id\na,2024-02-01,e,1\n" +
		"NULL,2024-02-01,e,2\n\\N,2024-02-01,e,3\n1.23457E+11,2024-02-01,e,4\na,,e,5\na,2024-02-30,e,6\n" +
		"a,0001-01-01,e,7\na,9999-12-31,e,8\na,2024-02-01,,9\na,2024-02-01,e,\na,2024-02-01\n" +
		"a," + time.Now().Add(25*time.Hour).Format(time.RFC3339) + ",e,10\n" +
		"a," + time.Now().Add(23*time.Hour).Format(time.RFC3339) + ",e,11\n"
	options := parseOptions(t, "--event-name=", "--event=event", "--message-id=id")
	var messageIDs []string
	file := readEventFile(t, writeTempFile(t, content), options, func(row fileimport.EventRow) {
		messageIDs = append(messageIDs, row.MessageID)
	})

	assert.DeepEqual(t, "imported message ids", messageIDs, []string{"1", "11"})
	assert.DeepEqual(t, "skip summaries", file.SkipSummaries()[:8], []fileimport.SkipSummary{
		{Reason: "no user id", RowCount: 2, FirstLine: 3, FirstValue: "NULL"},
		{Reason: "user id rounded by a spreadsheet", RowCount: 1, FirstLine: 5, FirstValue: "1.23457E+11"},
		{Reason: "no time", RowCount: 1, FirstLine: 6},
		{Reason: "unreadable time", RowCount: 1, FirstLine: 7, FirstValue: "2024-02-30"},
		{Reason: "time outside 1900 to 2299", RowCount: 2, FirstLine: 8, FirstValue: "0001-01-01"},
		{Reason: "no event name", RowCount: 1, FirstLine: 10},
		{Reason: "no message id", RowCount: 1, FirstLine: 11},
		{Reason: "wrong number of fields", RowCount: 1, FirstLine: 12},
	})
	assert.Equal(t, "rows in the future", file.SkipCounts()["time more than a day in the future"], 1)
}

func TestEventFile_MessageIDsIgnoreCompression(t *testing.T) {
	const content = "user,time\na,2024-02-01\na,2024-02-01\n"
	getMessageID := func(row fileimport.EventRow) string { return row.MessageID }
	// The prefix is the start of the output of sha256sum. Identical rows get distinct ids.
	expected := []string{"e1e06d059478e8d7-2", "e1e06d059478e8d7-3"}
	assert.DeepEqual(t, "plain", formatEvents(t, content, getMessageID), expected)

	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(content))
	assert.NoError(t, errors.Join(err, writer.Close()))
	assert.DeepEqual(t, "gzip", formatEvents(t, compressed.String(), getMessageID), expected)
}

func TestEventFile_ReadsStandardInputTwice(t *testing.T) {
	const content = "user,time\na,2024-02-01\n"
	pipeReader, pipeWriter, err := os.Pipe()
	assert.NoError(t, err)
	_, err = pipeWriter.WriteString(content)
	assert.NoError(t, errors.Join(err, pipeWriter.Close()))
	originalStdin := os.Stdin
	os.Stdin = pipeReader
	t.Cleanup(func() { os.Stdin = originalStdin })

	bytesRead := 0
	file, err := fileimport.OpenEventFile("-", parseOptions(t), func(byteCount int) { bytesRead += byteCount })
	assert.NoError(t, err)
	errStop := errors.New("stop")
	if err := file.ForEachRow(func(fileimport.EventRow) error { return errStop }); !errors.Is(err, errStop) {
		t.Errorf("expected the callback's error, got %v", err)
	}
	assert.NoError(t, errors.Join(file.Close(), pipeReader.Close()))
	assert.Equal(t, "bytes reported as progress", bytesRead, 2*len(content))
}

// Property names follow the header. Their case may be normalized, and a duplicate gets a numeric suffix.
func TestEventFile_PropertyNames(t *testing.T) {
	for header, expected := range map[string][]string{
		"PRICE,Name,Other": {"Price", "name", "Other"},
		"price,Price,x":    {"price", "Price", "x"},
		"a,a,a_2":          {"a", "a_3", "a_2"},
	} {
		path := writeTempFile(t, "user,time,"+header+"\nu,2024-02-01,1,2,3\n")
		file := readEventFile(t, path, parseOptions(t), ignoreRow)
		assert.DeepEqual(t, header, file.PropertyNames(), expected)
	}
}

func TestEventFile_JSONLinesValuesStayTypedAndValid(t *testing.T) {
	const prefix = `{"user":"a","time":"2024-02-01",`
	content := strings.Join([]string{
		prefix + `"n":18446744073709551616,"s":"5","b":true,"o":{"k":[1,null,{}],"k":[1.10,"\n\""]}}`,
		prefix + `"a":1,"a":2,"PRICE":3,"price":4,"code":007,"nul":"\u0000","half":"\ud83d\u0041"}`,
		prefix + `"truncated":`,
		`[1]`,
		prefix + `"deep":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + "}",
	}, "\n")
	var actual []string
	file := readEventFile(t, writeTempFile(t, content), parseOptions(t), func(row fileimport.EventRow) {
		actual = append(actual, string(row.Properties))
	})
	assert.DeepEqual(t, "properties", actual, []string{
		`{"n":18446744073709551616,"s":"5","b":true,"o":{"k":[1.10,"\n\""]}}`,
		`{"a":2,"Price":3,"price":4,"code":"007","nul":"\u0000","half":"` + "\ufffd" + `"}`,
	})
	assert.DeepEqual(t, "skip counts", file.SkipCounts(), map[string]int{"not a JSON object": 3})
}
