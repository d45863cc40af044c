package canonicaljson

import (
	"slices"

	"github.com/valyala/fastjson"
)

// Member is one key of a JSON object, with its value.
type Member struct {
	// Key shares memory with the parser that produced it. Clone it to keep it after the parser's next Parse.
	Key   string
	Value *fastjson.Value
	// Override, if not nil, is encoded instead of Value. It lets a caller edit a nested object without modifying
	// Value, which other objects may share.
	Override *Object
}

// Object is an editable JSON object in which each key occurs once. Validating and encoding the same Object ensures
// that a duplicate key cannot show one value to the validation and another to the database.
type Object []Member

// Load replaces the members with those of sources, reusing the slice's memory. A duplicate key keeps its first position
// and its last value, as in JavaScript. A source that is nil or not an object counts as an empty object.
func (o *Object) Load(sources ...*fastjson.Value) {
	*o = (*o)[:0].appendMembers(sources...).deduplicate()
}

// appendMembers appends every member of sources, including those with duplicate keys.
func (o Object) appendMembers(sources ...*fastjson.Value) Object {
	for _, source := range sources {
		source.GetObject().Visit(func(key []byte, value *fastjson.Value) {
			o = append(o, Member{Key: UnsafeString(key), Value: value})
		})
	}
	return o
}

// deduplicate removes duplicate keys in place, keeping each key's first position and last value.
func (o Object) deduplicate() Object {
	// Up to this size, a linear search costs less than a map.
	const maxLinearSearchSize = 32
	var indexes map[string]int
	if len(o) > maxLinearSearchSize {
		indexes = make(map[string]int, len(o))
	}
	unique := o[:0]
	for _, member := range o {
		index := -1
		if indexes == nil {
			index = unique.Index(member.Key)
		} else if existing, found := indexes[member.Key]; found {
			index = existing
		} else {
			indexes[member.Key] = len(unique)
		}
		if index < 0 {
			unique = append(unique, member)
		} else {
			unique[index] = member
		}
	}
	return unique
}

// Index returns the index of the member with key, or -1 if there is none.
func (o Object) Index(key string) int {
	for i := range o {
		if o[i].Key == key {
			return i
		}
	}
	return -1
}

// Get returns the value of key, or nil if there is none.
func (o Object) Get(key string) *fastjson.Value {
	if i := o.Index(key); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Remove deletes key and returns its value, or nil if there was none.
func (o *Object) Remove(key string) *fastjson.Value {
	i := o.Index(key)
	if i < 0 {
		return nil
	}
	value := (*o)[i].Value
	*o = slices.Delete(*o, i, i+1)
	return value
}

// Set adds key, or replaces its value.
func (o *Object) Set(key string, value *fastjson.Value) { o.getOrAdd(key).Value = value }

// SetOverride adds key if it is missing, and makes the encoder write override as its value.
func (o *Object) SetOverride(key string, override *Object) { o.getOrAdd(key).Override = override }

// SetDefault adds key unless it is present, or value is nil or null.
func (o *Object) SetDefault(key string, value *fastjson.Value) {
	if !IsNull(value) && o.Index(key) < 0 {
		o.Set(key, value)
	}
}

// getOrAdd returns the member with key. If there is none, it appends one that has no value.
func (o *Object) getOrAdd(key string) *Member {
	if i := o.Index(key); i >= 0 {
		return &(*o)[i]
	}
	*o = append(*o, Member{Key: key})
	return &(*o)[len(*o)-1]
}

// IsNull reports whether value is nil or the JSON null.
func IsNull(value *fastjson.Value) bool { return value == nil || value.Type() == fastjson.TypeNull }
