package fileimport

import "fmt"

// cellSample is a cell and its line number, kept as an example for a message to the user. The zero value is unset.
type cellSample struct {
	lineNumber int
	value      string
}

func (s cellSample) isSet() bool { return s.lineNumber > 0 }

// setIfUnset sets s to sample unless it is set already, so that s keeps the first example.
func (s *cellSample) setIfUnset(sample cellSample) {
	if !s.isSet() {
		*s = sample
	}
}

// String formats the sample as `line 7: "value"`, with the value cut to 60 characters.
func (s cellSample) String() string {
	if s.value == "" {
		return fmt.Sprintf("line %d", s.lineNumber)
	}
	return fmt.Sprintf("line %d: %.60q", s.lineNumber, s.value)
}
