package fileimport

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/fileimport/tabular"
)

// maxSeenKeys limits jsonLinesFormat.seenKeys, because a file may use unbounded data as keys.
const maxSeenKeys = 10_000

// jsonLinesFormat is the rowFormat of a file with one JSON object on each line. Values keep their JSON types.
type jsonLinesFormat struct {
	options *EventFileOptions
	// seenKeys is the set of top-level keys of all rows read so far.
	seenKeys map[string]bool

	lines   *tabular.LineReader
	parser  fastjson.Parser
	encoder canonicaljson.Encoder
	// row is the current row and members are its top-level members. roleIndexes holds the index in members of the
	// member for each columnRole (user id, time, event name, message id), or -1.
	row         rawRow
	members     canonicaljson.Object
	roleIndexes [roleCount]int
	// properties is the reused buffer of appendProperties.
	properties canonicaljson.Object
}

func newJSONLinesFormat(options *EventFileOptions) *jsonLinesFormat {
	return &jsonLinesFormat{
		options:  options,
		seenKeys: map[string]bool{},
		// A literal such as 007 is a code, so it is kept as a string.
		encoder: canonicaljson.Encoder{QuoteInvalidNumbers: true},
	}
}

// startPass begins one read of the whole file from lines. JSON Lines has no header, so it reads nothing yet.
func (j *jsonLinesFormat) startPass(lines *tabular.LineReader) error {
	j.lines = lines
	return nil
}

// nextRow implements rowFormat. It ignores blank lines, and gives a skipReason to a line that is not a JSON object.
func (j *jsonLinesFormat) nextRow() (rawRow, error) {
	for {
		line, err := j.lines.Next()
		if err != nil {
			return rawRow{}, err
		}
		// Concatenated files have a byte-order mark at the start of each part.
		line = strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))
		if line != "" {
			j.parseLine(line)
			return j.row, nil
		}
	}
}

// parseLine makes line the current row, and adds its keys to j.seenKeys.
func (j *jsonLinesFormat) parseLine(line string) {
	j.row = rawRow{lineNumber: j.lines.LineNumber()}
	value, err := j.parser.Parse(line)
	if err != nil || value.Type() != fastjson.TypeObject {
		j.row.skipReason = skipNotAnObject
		return
	}
	j.members.Load(value)
	for _, member := range j.members {
		if !j.seenKeys[member.Key] && len(j.seenKeys) < maxSeenKeys {
			// The key shares memory with j.parser, which the next line overwrites.
			j.seenKeys[strings.Clone(member.Key)] = true
		}
	}
	for role, key := range j.options.listRoleColumnNames() {
		index := j.findRoleMemberIndex(key)
		j.roleIndexes[role] = index
		if index >= 0 {
			j.row.cells[role] = formatScalar(j.members[index].Value)
		}
	}
}

// findRoleMemberIndex returns the index of key in j.members, ignoring case unless a member matches exactly. It returns
// -1 if key is empty or absent.
func (j *jsonLinesFormat) findRoleMemberIndex(key string) int {
	if key == "" {
		return -1
	}
	if index := j.members.Index(key); index >= 0 {
		return index
	}
	return slices.IndexFunc(j.members, func(member canonicaljson.Member) bool {
		return strings.EqualFold(member.Key, key)
	})
}

// observeRow does nothing, because JSON values carry their types.
func (j *jsonLinesFormat) observeRow() {}

// finishInference checks that the key of each role occurs in at least one row.
func (j *jsonLinesFormat) finishInference() error {
	if len(j.seenKeys) == 0 {
		// No line is a usable object. EventFile.checkHasEvent reports that with the reasons.
		return nil
	}
	_, err := j.options.findRoleIndexes(slices.Sorted(maps.Keys(j.seenKeys)))
	return err
}

// parseID returns the current row's id for role, without a zero fraction such as .0.
func (j *jsonLinesFormat) parseID(role columnRole) string { return trimZeroFraction(j.row.cells[role]) }

// appendProperties appends to out, as a JSON object, the current row's members that have no role and whose value is not
// missing. It renames a key that differs from a known property only by case.
func (j *jsonLinesFormat) appendProperties(out []byte) []byte {
	j.properties = j.properties[:0]
	for i, member := range j.members {
		if isMissingValue(member.Value) || slices.Contains(j.roleIndexes[:], i) {
			continue
		}
		// The new key is stored in j.members, so that no later member is renamed to it too.
		name := j.options.normalizePropertyCase(member.Key)
		if name != member.Key && j.members.Index(name) < 0 {
			j.members[i].Key = name
		}
		j.properties = append(j.properties, j.members[i])
	}
	return j.encoder.AppendObject(out, j.properties)
}

// listPropertyNames returns the sorted property names for the keys in j.seenKeys that have no role.
func (j *jsonLinesFormat) listPropertyNames() []string {
	roleKeys := j.options.listRoleColumnNames()
	var names []string
	for key := range j.seenKeys {
		matchesKey := func(roleKey string) bool { return strings.EqualFold(roleKey, key) }
		if !slices.ContainsFunc(roleKeys[:], matchesKey) {
			names = append(names, j.options.normalizePropertyCase(key))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// isNonEmptyObject reports whether line is a JSON object with at least one member.
func isNonEmptyObject(line string) bool {
	value, err := fastjson.Parse(line)
	return err == nil && value.GetObject() != nil && value.GetObject().Len() > 0
}

// isMissingValue reports whether value is null, an empty string, or NaN, which Python writes for a missing number.
func isMissingValue(value *fastjson.Value) bool {
	switch value.Type() {
	case fastjson.TypeString:
		return len(value.GetStringBytes()) == 0
	case fastjson.TypeNumber:
		return math.IsNaN(value.GetFloat64())
	default:
		return value.Type() == fastjson.TypeNull
	}
}

// formatScalar returns the trimmed content of a JSON string, or the literal of a JSON number. It returns "" for any
// other type.
func formatScalar(value *fastjson.Value) string {
	switch value.Type() {
	case fastjson.TypeString:
		return strings.TrimSpace(string(value.GetStringBytes()))
	case fastjson.TypeNumber:
		return value.String()
	default:
		return ""
	}
}
