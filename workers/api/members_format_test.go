package api

import (
	"encoding/json"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestFormatCSVCell_EscapesFormulas(t *testing.T) {
	for value, expected := range map[string]string{
		`"-2.5"`:               `'-2.5`,
		`"=1+1"`:               `'=1+1`,
		`"+44"`:                `'+44`,
		`"@x"`:                 `'@x`,
		`"\t=1"`:               "'\t=1",
		`" =1"`:                `' =1`,
		`"＝1"`:                 `'＝1`,
		`"'a"`:                 `''a`,
		`"a=b"`:                `a=b`,
		`""`:                   ``,
		``:                     ``,
		`-2.5`:                 `-2.5`,
		`true`:                 `true`,
		`["=1"]`:               `["=1"]`,
		`18446744073709551616`: `18446744073709551616`,
	} {
		assert.Equal(t, "cell for "+value, formatCSVCell(json.RawMessage(value)), expected)
	}
}
