// Package canonicaljson writes parsed JSON in the form in which events are stored: compact, with each key once, and
// with the digits of each number exactly as they were received. ClickHouse and the expression language read that form
// identically. Both the ingest worker and file imports produce it with this package.
//
// The input must be valid UTF-8.
package canonicaljson

import (
	"encoding/binary"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/valyala/fastjson"
)

// Encoder appends canonical JSON to byte slices. The zero value is ready to use. An Encoder reuses its memory between
// calls, and is not safe for concurrent use.
type Encoder struct {
	// QuoteInvalidNumbers selects what replaces a number that the parser accepts and JSON forbids, such as NaN or 007:
	// a string of the same characters if it is true, and otherwise null.
	QuoteInvalidNumbers bool
	// OmitKey, if not nil, selects the keys to leave out at every depth.
	OmitKey func(key string) bool

	// MaxDepth is the deepest nesting of objects and arrays that was encoded since the caller last zeroed it.
	MaxDepth int
	// MaxMemberCount is the size of the largest object that was encoded since the caller last zeroed it.
	MaxMemberCount int

	// stack holds the members of the nested objects that are being encoded, outermost first.
	stack Object
}

// AppendValue appends the encoding of value to buffer, and returns the extended buffer.
func (e *Encoder) AppendValue(buffer []byte, value *fastjson.Value) []byte {
	return e.appendValue(buffer, value, 1)
}

// AppendObject appends the encoding of object to buffer, and returns the extended buffer.
func (e *Encoder) AppendObject(buffer []byte, object Object) []byte {
	return e.appendObject(buffer, object, 1)
}

// appendObject is AppendObject for an object at nesting level depth, from 1. It updates MaxDepth and MaxMemberCount.
func (e *Encoder) appendObject(buffer []byte, object Object, depth int) []byte {
	e.MaxDepth = max(e.MaxDepth, depth)
	e.MaxMemberCount = max(e.MaxMemberCount, len(object))
	buffer = append(buffer, '{')
	start := len(buffer)
	for _, member := range object {
		if e.OmitKey != nil && e.OmitKey(member.Key) {
			continue
		}
		if len(buffer) > start {
			buffer = append(buffer, ',')
		}
		buffer = AppendString(buffer, member.Key)
		buffer = append(buffer, ':')
		if member.Override != nil {
			buffer = e.appendObject(buffer, *member.Override, depth+1)
		} else {
			buffer = e.appendValue(buffer, member.Value, depth+1)
		}
	}
	return append(buffer, '}')
}

// appendValue is AppendValue for a value at nesting level depth, from 1.
func (e *Encoder) appendValue(buffer []byte, value *fastjson.Value, depth int) []byte {
	switch value.Type() {
	case fastjson.TypeObject:
		start := len(e.stack)
		// The object's members are pushed on e.stack while it is encoded, so that it needs no slice of its own.
		e.stack = e.stack.appendMembers(value)
		buffer = e.appendObject(buffer, e.stack[start:].deduplicate(), depth)
		e.stack = e.stack[:start]
		return buffer
	case fastjson.TypeArray:
		e.MaxDepth = max(e.MaxDepth, depth)
		buffer = append(buffer, '[')
		for i, item := range value.GetArray() {
			if i > 0 {
				buffer = append(buffer, ',')
			}
			buffer = e.appendValue(buffer, item, depth+1)
		}
		return append(buffer, ']')
	case fastjson.TypeString:
		return AppendString(buffer, UnsafeString(value.GetStringBytes()))
	default:
		return e.appendLiteral(buffer, value)
	}
}

// appendLiteral appends a number, a boolean or null. It replaces an invalid number as QuoteInvalidNumbers describes.
func (e *Encoder) appendLiteral(buffer []byte, value *fastjson.Value) []byte {
	start := len(buffer)
	buffer = value.MarshalTo(buffer)
	literal := buffer[start:]
	// The parser accepts NaN, and Python clients send it.
	if fastjson.ValidateBytes(literal) == nil {
		return buffer
	}
	if e.QuoteInvalidNumbers {
		return AppendString(buffer[:start], string(literal))
	}
	return append(buffer[:start], "null"...)
}

// AppendString appends value to buffer as a JSON string, escaping only the characters that JSON requires.
func AppendString(buffer []byte, value string) []byte {
	if needsEscaping(value) {
		// The only error is for invalid UTF-8, which the package's input does not contain.
		buffer, _ = jsontext.AppendQuote(buffer, value)
		return buffer
	}
	buffer = append(buffer, '"')
	buffer = append(buffer, value...)
	return append(buffer, '"')
}

// needsEscaping reports whether value has a control character, a quotation mark or a backslash. It tests eight bytes
// at a time.
func needsEscaping(value string) bool {
	const (
		lowBits  = 0x0101010101010101
		highBits = 0x8080808080808080
	)
	for ; len(value) >= 8; value = value[8:] {
		// Subtracting n from a byte that is less than n sets its high bit. XOR turns the byte searched for into 0.
		word := binary.LittleEndian.Uint64([]byte(value[:8]))
		controls := word - ' '*lowBits
		quotes := (word ^ '"'*lowBits) - lowBits
		backslashes := (word ^ '\\'*lowBits) - lowBits
		// The operand &^word excludes the non-ASCII bytes, whose high bit was already set.
		if (controls|quotes|backslashes)&^word&highBits != 0 {
			return true
		}
	}
	for _, c := range []byte(value) {
		if c < ' ' || c == '"' || c == '\\' {
			return true
		}
	}
	return false
}

// UnsafeString returns a string that shares memory with data. The caller must stop using it before data is modified.
// For bytes that belong to a fastjson.Parser, that is the parser's next Parse.
func UnsafeString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
