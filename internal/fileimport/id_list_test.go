package fileimport_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"footfall.dev/footfall/internal/fileimport"
	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/test/assert"
)

// readIDList reads content as an id list, and returns its rows in the form "id=value id=value".
func readIDList(t *testing.T, content string, options fileimport.IDListOptions) (string, error) {
	t.Helper()
	source, err := tabular.Open(writeTempFile(t, content), "")
	assert.NoError(t, err)
	defer func() { assert.NoError(t, source.Close()) }()
	var rows []string
	_, err = fileimport.ReadIDList(source, options, func(id string, value jsontext.Value) error {
		rows = append(rows, id+"="+string(value))
		return nil
	})
	return strings.Join(rows, " "), err
}

// Ids and values are read from files with various headers, delimiters, line endings and column orders.
func TestReadIDList_CommonLayouts(t *testing.T) {
	const (
		ids    = "17=true 042=true"
		values = "17=-3 042=2.5"
	)
	for _, test := range []struct {
		content, expected string
		options           fileimport.IDListOptions
	}{
		{content: "17\n042\n", expected: ids},
		{content: "\ufeff17\r\n\r\n 042 \r\n\r\n", expected: ids},
		{content: "\ufeffUser ID\r\n\"17\"\r\nNULL\r\n042", expected: ids},
		{content: "Beta testers\n\nCustomerID,\n17.0,\nCustomerID,\n042,\n", expected: ids},
		{
			content:  "Kundennummer\n17\n042",
			expected: ids,
			options:  fileimport.IDListOptions{IDColumn: "kundennummer"},
		},
		{
			content:  "name,user_id,town\nA,17,x\nB,042,y",
			expected: ids,
			options:  fileimport.IDListOptions{IDsOnly: true},
		},
		{content: "david\nastrid\n", expected: "david=true astrid=true"},
		{content: "id\nauth0|1\nauth0|2\n", expected: "auth0|1=true auth0|2=true"},
		{content: "17,-3\n042,2.50\n9,\n8,#DIV/0!\n", expected: values},
		{content: "sep=;\nscore;user_id\n-3;17\n2.5;042\n", expected: values},
		{content: "id\tnote\tvalue\n17\ta\t-3\n042\tb\t2.5\n", expected: values},
		{
			content:  "1,customer\n2,TRUE\n3,007\n5,\"[\"\"a\"\", 1]\"\n",
			expected: `1="customer" 2=true 3="007" 5=["a",1]`,
		},
		{
			content:  "1;1,5\n2;3",
			expected: `1="1,5" 2="3"`,
			options:  fileimport.IDListOptions{ValuesAsStrings: true, Delimiter: ";"},
		},
		{content: "1,18446744073709551616", expected: "1=18446744073709551616"},
		{content: "user_id\n"},
		{content: ""},
	} {
		t.Run(strconv.Quote(test.content), func(t *testing.T) {
			actual, err := readIDList(t, test.content, test.options)
			assert.NoError(t, err)
			assert.Equal(t, "rows", actual, test.expected)
		})
	}
}

// A file that is ambiguous or malformed is rejected, with the line or with the flag that resolves it.
func TestReadIDList_AmbiguousInput(t *testing.T) {
	for content, expectedError := range map[string]string{
		"Kundennummer\n17\n42\n":      `pass --id "Kundennummer"`,
		"17\n42\nuser_id\n43\n":       "line 3 looks like a header",
		"user_id,order_id\n1,2\n":     "name one with --id",
		"id,name,town\n1,a,b\n":       "name one with --value",
		"1,5\n2,(3)\n":                `line 2: the values mix numbers, such as 5, and text, such as "(3)"`,
		"1,2,3\n":                     "3 columns and no header",
		"auth0|1\nauth0|2\n":          "pass --delimiter",
		"id;value\n1;1,500\n":         `line 2: "1,500" may be a number`,
		"id\n1\n1.23457E+11\n":        "line 3: a spreadsheet has rounded",
		"id,value\n1,a\n2,b\n3,c,d\n": "line 4: it has 3 cells",
	} {
		t.Run(strconv.Quote(content), func(t *testing.T) {
			_, err := readIDList(t, content, fileimport.IDListOptions{})
			assert.Contains(t, err, expectedError)
		})
	}
}
