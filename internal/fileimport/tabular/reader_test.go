package tabular_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/test/assert"
)

// readRows writes content to a file and reads it back. It returns the column names, followed by the data rows.
func readRows(t *testing.T, content, encoding string, layout tabular.Layout) ([][]string, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	source, err := tabular.Open(path, encoding)
	if err != nil {
		return nil, err
	}
	defer func() { assert.NoError(t, source.Close()) }()
	lines, err := source.NewLineReader(nil)
	if err != nil {
		return nil, err
	}
	reader, err := tabular.NewReader(lines, layout)
	if err != nil {
		return nil, err
	}
	rows := [][]string{reader.Columns()}
	for {
		cells, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, slices.Clone(cells))
	}
}

func compressGzip(t *testing.T, content string) string {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(content))
	assert.NoError(t, errors.Join(err, writer.Close()))
	return compressed.String()
}

func TestReader_DetectsLayout(t *testing.T) {
	expected := [][]string{{"id", "name"}, {"1", "Zoë"}, {"2", "a,b"}}
	const plain = "id,name\n1,Zoë\n2,\"a,b\"\n"
	var utf16 strings.Builder
	for _, r := range "\ufeff" + plain {
		utf16.Write([]byte{byte(r), byte(r >> 8)})
	}
	for name, content := range map[string]string{
		"plain":                           plain,
		"gzip":                            compressGzip(t, plain),
		"byte-order mark":                 "\ufeff" + plain,
		"UTF-16":                          utf16.String(),
		"CRLF":                            strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":                              strings.ReplaceAll(plain, "\n", "\r"),
		"semicolons":                      "id;name\n1;Zoë\n2;a,b",
		"tabs":                            "id\tname\n1\tZoë\n2\ta,b",
		"sep line":                        "sep=~\nid~name\n1~Zoë\n2~a,b",
		"title":                           "Orders, by day, 2024\nFrom:;Monday\n\nid;name\n1;Zoë\n2;a,b",
		"blank rows":                      "\n,\nid,name\n \n1,Zoë\n,\n2,\"a,b\"\n\n",
		"spaces around cells":             " id , name\n 1\u00a0, Zoë \n2, \"a,b\" \n",
		"trailing delimiter":              "id,name,\n1,Zoë,\n2,\"a,b\",\n",
		"trailing delimiter in data rows": "id,name\n1,Zoë,\n2,\"a,b\",\n",
	} {
		t.Run(name, func(t *testing.T) {
			actual, err := readRows(t, content, "", tabular.Layout{RequiredColumns: []string{"ID"}})
			assert.NoError(t, err)
			assert.DeepEqual(t, "rows", actual, expected)
		})
	}
	t.Run("windows-1252 without a header", func(t *testing.T) {
		actual, err := readRows(t, "1;Zo\xeb\n2;a,b", "windows-1252", tabular.Layout{Columns: expected[0]})
		assert.NoError(t, err)
		assert.DeepEqual(t, "rows", actual, expected)
	})
}

func TestReader_UnescapedQuoteOrDelimiterAffectsOneRow(t *testing.T) {
	actual, err := readRows(t, "a,b\n12\" pizza,1\n\"Big\" box,2\nred, green,\n", "", tabular.Layout{})
	assert.NoError(t, err)
	expected := [][]string{{"a", "b"}, {`12" pizza`, "1"}, {`"Big" box`, "2"}, {"red", "green", ""}}
	assert.DeepEqual(t, "rows", actual, expected)
}

// Invalid compression, encoding, quoting or layout fails with a message that names the problem.
func TestReader_InvalidInput(t *testing.T) {
	compressed := compressGzip(t, strings.Repeat("a,b\n", 100_000))
	for _, test := range []struct {
		name, content, encoding string
		layout                  tabular.Layout
		expectedError           string
	}{
		{name: "empty file", content: "", expectedError: "no rows"},
		{name: "truncated gzip trailer", content: compressed[:len(compressed)-4], expectedError: "truncated"},
		{name: "truncated gzip header", content: compressed[:5], expectedError: "truncated"},
		{name: "wrong gzip checksum", content: compressed[:len(compressed)-8] + "12345678", expectedError: "corrupt"},
		{name: "invalid UTF-8", content: "a,b\n1,Zo\xeb\n", expectedError: `line 2 is not valid UTF-8: "1,Zo\xeb"`},
		{name: "invalid UTF-8 after a BOM", content: "\ufeffa,b\n1,Zo\xeb\n", expectedError: "--encoding"},
		{name: "UTF-16 without a BOM", content: "a\x00,\x00b\x00", expectedError: "--encoding utf-16le"},
		{name: "unknown encoding", content: "a,b", encoding: "runes", expectedError: `--encoding "runes"`},
		{name: "unclosed quote", content: "a,b\n1,\"open\n2,x\n", expectedError: "line 2: the quote"},
		{name: "unbalanced quotes", content: "a,b\n1,\"open\n2,\"x\"\n", expectedError: "line 2: the quote"},
		{name: "long line", content: "a,b\n" + strings.Repeat("x", 5<<20), expectedError: "line 2 is longer"},
		{
			name:          "too few column names",
			content:       "1,2,3\n",
			layout:        tabular.Layout{Columns: []string{"a", "b"}},
			expectedError: "names 2 columns, but line 1 has 3",
		},
		{name: "long delimiter", content: "a,b", layout: tabular.Layout{Delimiter: "::"}, expectedError: "--delimiter"},
	} {
		t.Run(test.name, func(t *testing.T) {
			_, err := readRows(t, test.content, test.encoding, test.layout)
			assert.Contains(t, err, test.expectedError)
		})
	}
}

func TestReader_ReadsOutputOfEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	fragments := []string{"a", "é", "日", `"`, `""`, ",", ";", "\t", "\n", " ", "|"}
	for range 100 {
		expected := [][]string{{"id", "a", "b"}}
		for range random.IntN(150) {
			row := []string{"1", "", ""}
			for range random.IntN(8) {
				row[1+random.IntN(2)] += fragments[random.IntN(len(fragments))]
			}
			expected = append(expected, []string{"1", strings.TrimSpace(row[1]), strings.TrimSpace(row[2])})
		}
		var content strings.Builder
		writer := csv.NewWriter(&content)
		writer.Comma = rune(",;\t|"[random.IntN(4)])
		writer.UseCRLF = random.IntN(2) == 0
		assert.NoError(t, writer.WriteAll(expected))

		actual, err := readRows(t, content.String(), "", tabular.Layout{RequiredColumns: []string{"id"}})
		assert.NoError(t, err)
		assert.DeepEqual(t, "rows of "+content.String(), actual, expected)
	}
}
