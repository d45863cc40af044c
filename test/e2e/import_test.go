//go:build slow

package e2e

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// TestImport_FormatsAndRepeats checks that CSV files with different delimiters and time formats give the same events,
// that ambiguous dates and oversized rows are reported, and that a repeated import stores nothing.
func TestImport_FormatsAndRepeats(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, "timeZone: Europe/Berlin")
	p.Apply(formatTag("spend", spendSpec))
	p.WaitUntilReady("tag/spend")
	importCSV := func(event, content string, flags ...string) (string, error) {
		path := p.WriteTempFile("f.csv", content)
		args := []string{"import", path, "--user-id", "user", "--time", "time", "--event-name", event}
		return p.TryFootfall(append(args, flags...)...)
	}
	const (
		header  = "user,time,total,city\n"
		isoFile = header +
			"Zoë,2026-03-14 09:30:00,2.55,Köln\n李,2026-07-02 18:00:00,10.5,北京\n,2026-07-03 08:00:00,1.5,Ulm\n"
		expectedRows = "Zoë\t2026-03-14 09:30:00.000\t{\"total\":2.55,\"city\":\"Köln\"}\n" +
			"李\t2026-07-02 18:00:00.000\t{\"total\":10.5,\"city\":\"北京\"}"
	)
	for format, content := range map[string]string{
		"iso": isoFile,
		"spreadsheet": "\ufeffOrders of 2026\r\n\r\nUSER;Time;TOTAL;city\r\nZoë;14.03.2026 09:30;2,55;Köln\r\n\r\n" +
			"李;02.07.2026 18:00;10,5;北京\r\n;03.07.2026 08:00;1,5;Ulm\r\n",
		"seconds":      header + "Zoë,1773477000,2.55,Köln\n李,1783008000,10.5,北京\n,1783058400,1.5,Ulm\n",
		"milliseconds": header + "Zoë,1773477000000,2.55,Köln\n李,1783008000000,10.5,北京\n,1783058400000,1.5,Ulm\n",
	} {
		t.Run(format, func(t *testing.T) {
			output, err := importCSV(format, content)
			assert.NoError(t, err)
			assert.Contains(t, output, "2 imported, 0 already there, 1 skipped", "no user id")
			query := "SELECT user_id, timestamp, properties FROM events " +
				"WHERE event = '" + format + "' ORDER BY timestamp"
			assert.Equal(t, "stored rows", p.WithTest(t).RunSQL(query), expectedRows)
		})
	}

	const ambiguousFile = "user,time\na,01/02/2026\n"
	_, err := importCSV("ambiguous", ambiguousFile)
	assert.Contains(t, err, "01/02/2026", "--date-order")
	assert.Equal(t, "events with an ambiguous date",
		p.RunSQL("SELECT count() FROM events WHERE event = 'ambiguous'"), "0")
	output, _ := importCSV("ambiguous", ambiguousFile, "--date-order", "dmy")
	assert.Contains(t, output, "1 imported")

	output, _ = importCSV("large", "user,time,note\na,2026-01-01,"+strings.Repeat("x", 300<<10)+"\nb,2026-01-01,y\n")
	assert.Contains(t, output, "1 imported, 0 already there, 1 skipped", "too_large")

	// A file is not imported twice, even a year later by a worker with an empty deduplication filter.
	p.RunSQL(`ALTER TABLE events UPDATE received_at = received_at - INTERVAL 1 YEAR WHERE true
		SETTINGS mutations_sync = 1`)
	p.Kubectl("delete", "pod", "-l", stack.FormatRoleSelector("window"))
	for range 2 {
		output, _ = importCSV("iso", isoFile)
		assert.Contains(t, output, "0 imported, 2 already there")
	}
}
