package fileimport

import (
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/identity"
)

// placeholders are the strings that databases, spreadsheets and scripts write for a missing value.
var placeholders = []string{
	"", "-", `\N`, "NA", "N/A", "<NA>", "NaN", "NaT", "nil", "None", "null", "(null)", "undefined", "[object Object]",
	"#N/A", "#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!",
}

// isPlaceholder reports whether cell is one of placeholders, ignoring case.
func isPlaceholder(cell string) bool {
	for _, placeholder := range placeholders {
		if len(cell) == len(placeholder) && strings.EqualFold(cell, placeholder) {
			return true
		}
	}
	return false
}

// isMissingUserID reports whether id stands for an unknown user. Importing such an id would merge all unknown users
// into one person. Unlike the ingest worker, it treats "0" as a real id, because many files number their users from 0.
func isMissingUserID(id string) bool {
	return isPlaceholder(id) || (id != "0" && identity.IsPlaceholderID(id))
}

// isRoundedID reports whether id is a long number that a spreadsheet saved in scientific notation, such as 1.23457E+11.
// Many distinct ids round to the same such value.
func isRoundedID(id string) bool {
	if len(id) < len("1E+11") || id[len(id)-3] != '+' {
		return false
	}
	_, isNumber := appendNumberWithEitherMark(nil, id)
	return isNumber
}

// trimZeroFraction converts an id that was stored as a float, such as 17850.0, back to 17850.
func trimZeroFraction(id string) string {
	integer, rest := cutDigits(id)
	if integer == "" {
		return id
	}
	switch rest {
	case ".0", ",0", ".00", ",00":
		return integer
	}
	return id
}

// parseIDCell returns the id in a cell of an id list, or "" if the cell is a placeholder for a missing value. It
// removes a zero fraction, and fails for an id that a spreadsheet has rounded.
func parseIDCell(cell string) (string, error) {
	switch {
	case isPlaceholder(cell):
		return "", nil
	case isRoundedID(cell):
		return "", fmt.Errorf("a spreadsheet has rounded the id %q; export the file again with that column as text",
			cell)
	}
	return trimZeroFraction(cell), nil
}
