package tracking

import (
	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/ingest/enrich"
)

// outputBuffer produces the strings of a request's events without allocating each. The strings share memory with data
// or with the JSON parser, and neither is overwritten until the next request.
type outputBuffer struct {
	// data holds everything that has been written for the current request.
	data    []byte
	encoder canonicaljson.Encoder
}

// scalarToString returns the content of a JSON string, the digits of a number, or "" for nil and any other value.
func (b *outputBuffer) scalarToString(value *fastjson.Value) string {
	if value == nil || value.Type() != fastjson.TypeNumber {
		return canonicaljson.UnsafeString(value.GetStringBytes())
	}
	start := len(b.data)
	b.data = value.MarshalTo(b.data)
	return canonicaljson.UnsafeString(b.data[start:])
}

// encodeObject returns the canonical JSON of object, with extraFields appended. It skips an extra field that is empty,
// or whose key is already in object.
func (b *outputBuffer) encodeObject(object canonicaljson.Object, extraFields ...enrich.ContextField) string {
	start := len(b.data)
	b.data = b.encoder.AppendObject(b.data, object)
	for _, field := range extraFields {
		if field.JSON == "" || object.Index(field.Key) >= 0 {
			continue
		}
		// Reopen the object by removing its closing brace.
		b.data = b.data[:len(b.data)-1]
		if len(b.data) > start+len("{") {
			b.data = append(b.data, ',')
		}
		b.data = append(b.data, '"')
		b.data = append(b.data, field.Key...)
		b.data = append(b.data, `":`...)
		b.data = append(b.data, field.JSON...)
		b.data = append(b.data, '}')
	}
	return canonicaljson.UnsafeString(b.data[start:])
}

// encodeWithoutKeys returns the canonical JSON of value, without the keys that omitKey selects at any depth.
func (b *outputBuffer) encodeWithoutKeys(value *fastjson.Value, omitKey func(key string) bool) string {
	start := len(b.data)
	b.encoder.OmitKey = omitKey
	b.data = b.encoder.AppendValue(b.data, value)
	b.encoder.OmitKey = nil
	return canonicaljson.UnsafeString(b.data[start:])
}
