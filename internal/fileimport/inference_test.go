package fileimport_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/test/assert"
)

// formatCSV returns the content of a semicolon-separated file with the columns user, time and v. It has one row for
// each element of cells, which replaces the %s in rowFormat.
func formatCSV(rowFormat string, cells ...string) string {
	var content strings.Builder
	content.WriteString("user;time;v\n")
	for _, cell := range cells {
		fmt.Fprintf(&content, rowFormat+"\n", cell)
	}
	return content.String()
}

// Each supported notation of a time is parsed to the expected instant, which is given in UTC.
func TestTimeColumn_SupportedFormats(t *testing.T) {
	for expected, cells := range map[string][]string{
		"2024-02-01 07:04:05": {
			"2024-02-01 15:04:05", "2024-02-01T15:04:05", "2024/2/1 15:04:05", "2024-02-01T07:04:05Z",
			"2024-02-01 07:04:05 UTC", "2024-02-01T12:34:05+05:30", "2024-02-01 02:04:05 -0500",
			"2024-02-01 08:04:05+01", "2024-02-01 07:04:05 +0000 UTC",
			"1 Feb 2024 15:04:05", "01-FEB-24 15:04:05", "February 1st, 2024 at 3:04:05\u202fp.m.",
			"Thu, 01 Feb 2024 07:04:05 GMT", "Thu Feb  1 15:04:05 2024", "01/Feb/2024:07:04:05 +0000",
			"Thu Feb 01 2024 08:04:05 GMT+0100 (Central European Time)",
			"2024年2月1日 15:04:05", "２０２４／２／１ １５：０４：０５", "20240201150405", "20240201T070405Z",
			"1706771045", "1706771045.0", "1,706,771,045", "1706771045000", "1706771045000000", "1706771045000000000",
		},
		"2024-02-01 07:04:05.25": {
			"2024-02-01 15:04:05.250", "2024-02-01 15:04:05,25", "1706771045.25", "1706771045250",
		},
		"2024-01-31 16:00:00": {"2024-02-01", "20240201", "Feb 1, 2024", "2024-02-01 12:00 AM"},
	} {
		for _, cell := range cells {
			actual := formatEvents(t, formatCSV("a;%s;", cell), formatUTCTime)
			assert.DeepEqual(t, cell, actual, []string{expected})
		}
	}
}

func TestTimeColumn_FlagsOverrideInference(t *testing.T) {
	for _, test := range []struct{ cell, flag, expected string }{
		{"01/02/03 8:00", "--date-order=dmy", "2003-02-01 00:00:00"},
		{"01/02/03 8:00", "--date-order=mdy", "2003-01-02 00:00:00"},
		{"01/02/03 8:00", "--date-order=ymd", "2001-02-03 00:00:00"},
		{"20240201", "--time-unit=s", "1970-08-23 06:16:41"},
		{"-1500", "--time-unit=ms", "1969-12-31 23:59:58.5"},
		{"45323,3513888889", "--time-unit=excel", "2024-02-01 00:26:00"},
	} {
		actual := formatEvents(t, formatCSV("a;%s;", test.cell), formatUTCTime, test.flag)
		assert.DeepEqual(t, test.cell+" "+test.flag, actual, []string{test.expected})
	}
}

func TestTimeColumn_SkipsInvalidAndAmbiguousTimes(t *testing.T) {
	cells := []string{
		"0", "-1", "1.70677E+12", "2024-02-01 25:00", "2024-02-01 15:04 CST", "2024-02", "Feb 2024", "15:04", "soon",
	}
	path := writeTempFile(t, formatCSV("a;%s;", append(cells, "2024-02-01")...))
	file := readEventFile(t, path, parseOptions(t), ignoreRow)
	assert.DeepEqual(t, "skip counts", file.SkipCounts(), map[string]int{"unreadable time": len(cells)})
}

func TestTimeColumn_RoundTripsRandomTimes(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	assert.NoError(t, err)
	options := parseOptions(t)
	options.TimeZone = london
	random := rand.New(rand.NewPCG(1, 1))
	for _, layout := range []string{
		time.RFC3339, time.RFC1123Z, time.ANSIC, "02/01/2006 15:04:05", "1/2/06 3:04:05 PM", "2.1.06 15:04:05",
	} {
		var expected, cells []string
		for range 500 {
			// Times start at 02:00, because the hour before occurs twice when daylight saving time ends.
			timestamp := time.Date(1995, 1, random.IntN(10_000), 2+random.IntN(22), 0, random.IntN(3600), 0, london)
			expected = append(expected, formatUTCTime(fileimport.EventRow{Time: timestamp}))
			cells = append(cells, timestamp.Format(layout))
		}
		// This date is valid in only one order, so the file is never ambiguous.
		expected = append(expected, "1999-12-31 00:00:00")
		cells = append(cells, time.Date(1999, 12, 31, 0, 0, 0, 0, london).Format(layout))

		var actual []string
		readEventFile(t, writeTempFile(t, formatCSV("a;%s;", cells...)), options, func(row fileimport.EventRow) {
			actual = append(actual, formatUTCTime(row))
		})
		assert.DeepEqual(t, layout, actual, expected)
	}
}

func TestPropertyColumn_InfersTypeFromAllCells(t *testing.T) {
	getJSONValue := func(row fileimport.EventRow) string {
		return strings.TrimPrefix(strings.Trim(string(row.Properties), "{}"), `"v":`)
	}
	// In cells and expected, "|" separates rows.
	for _, test := range []struct{ cells, flag, expected string }{
		{"1|-2|0|18446744073709551616|0.10|.5|1e-05|+3", "", "1|-2|0|18446744073709551616|0.10|0.5|1e-05|3"},
		{"1,234|1,234,567.80|1,23,456|1'000", "", "1234|1234567.80|123456|1000"},
		{"1.234|2,5|1 234,5|1\u202f000", "", "1234|2.5|1234.5|1000"},
		{"1,234|0,125", "", "1.234|0.125"},
		{"1.234", "--decimal=point", "1.234"},
		{"1.234", "--decimal=comma", "1234"},
		{"1,5|2.5", "--decimal=comma", `1.5|"2.5"`},
		{"−5|(5.00)|5-|-£5|£-5", "", "-5|-5.00|-5|-5|-5"},
		{"£5|$5", "", `"£5"|"$5"`},
		{"5|NA|#DIV/0!|", "", "5|||"},
		{"2,5|3,5|ask us", "", `2.5|3.5|"ask us"`},
		{"NA|GB", "", `"NA"|"GB"`},
		{"00123|123", "", `"00123"|"123"`},
		{"71053|22752|85123A", "", `"71053"|"22752"|"85123A"`},
		{"1.9|1.10|2.0.1", "", `"1.9"|"1.10"|"2.0.1"`},
		{"12E45", "", `"12E45"`},
		{"+447700900123", "", `"+447700900123"`},
		{"192.168.100.200", "", `"192.168.100.200"`},
		{"TRUE|false|null", "", "true|false|"},
		{"true|maybe", "", `"true"|"maybe"`},
	} {
		content := formatCSV("a;2024-02-01;%s", strings.Split(test.cells, "|")...)
		values := formatEvents(t, content, getJSONValue, strings.Fields(test.flag)...)
		assert.Equal(t, test.cells+" "+test.flag, strings.Join(values, "|"), test.expected)
	}
}

func TestUserIDColumn_RemovesNumberFormatting(t *testing.T) {
	getUserID := func(row fileimport.EventRow) string { return row.UserID }
	for cells, expected := range map[string]string{
		"17850.0|ann|007|1.10|nan|None|undefined": "17850|ann|007|1.10",
		"17,850|1,234,567|42":                     "17850|1234567|42",
		"+123|+447700900123":                      "+123|+447700900123",
	} {
		ids := formatEvents(t, formatCSV("%s;2024-02-01;", strings.Split(cells, "|")...), getUserID)
		assert.Equal(t, cells, strings.Join(ids, "|"), expected)
	}
}
