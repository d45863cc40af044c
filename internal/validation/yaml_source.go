package validation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const (
	unquotedNotMessage = `YAML reads an unquoted ! as a tag, and drops it; ` +
		`quote the whole expression, as in "!segment('a')"`
	noBreakSpaceMessage = "this line has a no-break space (U+00A0), as often copied from a web page; use plain spaces"
)

var (
	lineBreakPattern = compileLazily(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	// localTagPattern matches a value that starts with !, after any anchor. It does not match YAML's standard tags,
	// such as !!str.
	localTagPattern = compileLazily(`^(&\S+\s+)?!([^!]|$|!\w*\()`)
)

// yamlSource maps the field paths of one object to their positions in its document.
type yamlSource struct {
	document
	// root is the object's node. In a List, it is the node of one item.
	root *yaml.Node
	// getLines returns the lines of the document, which it splits on its first call.
	getLines func() []string
}

func newYAMLSource(d document, root *yaml.Node) yamlSource {
	splitLines := func() []string { return lineBreakPattern().Split(d.content, -1) }
	return yamlSource{document: d, root: root, getLines: sync.OnceValue(splitLines)}
}

// selectListItem returns a copy of s whose root is items[index] of the Kubernetes List that s holds. If that item is
// not found in the YAML, it returns s unchanged.
func (s yamlSource) selectListItem(index int) yamlSource {
	if item, isExact := s.findField(fmt.Sprintf("items[%d]", index)); isExact {
		s.root = item.value
	}
	return s
}

// yamlEntry is a key and its value in a mapping. For an item of a sequence, both are the item.
type yamlEntry struct {
	key   *yaml.Node
	value *yaml.Node
}

// resolveAlias returns the node that node refers to if it is an alias, and otherwise node.
func resolveAlias(node *yaml.Node) *yaml.Node {
	return cmp.Or(node.Alias, node)
}

// listEntries returns the entries of node, including duplicate keys, or nil if node is not a mapping.
func listEntries(node *yaml.Node) []yamlEntry {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	var entries []yamlEntry
	for i := 0; i < len(node.Content); i += 2 {
		entries = append(entries, yamlEntry{key: node.Content[i], value: resolveAlias(node.Content[i+1])})
	}
	return entries
}

// findField returns the entry at path. If the manifest does not have that field, it returns the field's nearest
// ancestor, and isExact is false.
func (s yamlSource) findField(path string) (entry yamlEntry, isExact bool) {
	entry = yamlEntry{key: s.root, value: s.root}
	for path != "" {
		child, rest := findChild(entry.value, path)
		if child.key == nil {
			return entry, false
		}
		entry = child
		path = strings.TrimPrefix(rest, ".")
	}
	return entry, true
}

// findChild returns the child of node that the first element of path names, and the rest of path. The child is zero if
// there is none.
func findChild(node *yaml.Node, path string) (child yamlEntry, rest string) {
	var index int
	_, err := fmt.Sscanf(path, "[%d]", &index)
	if err == nil && node.Kind == yaml.SequenceNode && index < len(node.Content) {
		item := node.Content[index]
		_, rest, _ = strings.Cut(path, "]")
		return yamlEntry{key: item, value: resolveAlias(item)}, rest
	}
	// Keys are matched as prefixes, because a key such as a label can contain dots. Of duplicate keys, the last wins.
	for _, entry := range slices.Backward(listEntries(node)) {
		if isPathUnder(path, entry.key.Value) {
			return entry, path[len(entry.key.Value):]
		}
	}
	return yamlEntry{}, path
}

// getFieldLine returns the line of the file that has the field at path, or its nearest ancestor.
func (s yamlSource) getFieldLine(path string) int {
	entry, _ := s.findField(path)
	return s.getNodeLine(entry.key)
}

// getNodeLine returns the line of the file that has node. A node without a position is on the document's first line.
func (s yamlSource) getNodeLine(node *yaml.Node) int {
	return s.toFileLine(max(node.Line, 1))
}

// findMisreadValues returns an error for each field for which kubectl would silently send something other than what is
// written: an unquoted !, invalid UTF-8, a duplicate key, or a no-break space in a key.
func (s yamlSource) findMisreadValues() []fieldError {
	return s.appendMisreadValues(nil, s.root, "")
}

// appendMisreadValues appends to errs the errors of findMisreadValues for node, which is at path, and its descendants.
func (s yamlSource) appendMisreadValues(errs []fieldError, node *yaml.Node, path string) []fieldError {
	switch {
	case s.startsWithLocalTag(node):
		errs = append(errs, fieldError{path: path, message: unquotedNotMessage, maskedPath: path})
	case strings.ContainsRune(node.Value, utf8.RuneError):
		const message = "has bytes that are not UTF-8; save the file as UTF-8"
		errs = append(errs, fieldError{path: path, message: message, maskedPath: path})
	case node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			errs = s.appendMisreadValues(errs, resolveAlias(item), fmt.Sprintf("%s[%d]", path, i))
		}
	}

	seenKeys := map[string]*yaml.Node{}
	for _, entry := range listEntries(node) {
		key := entry.key.Value
		childPath := joinPath(path, key)
		if duplicate := seenKeys[key]; duplicate != nil {
			message := fmt.Sprintf("is also set on line %d, and kubectl would keep only the last",
				s.getNodeLine(duplicate))
			errs = append(errs, fieldError{path: childPath, message: message})
		}
		if strings.ContainsRune(key, '\u00a0') {
			errs = append(errs,
				fieldError{path: childPath, message: noBreakSpaceMessage, maskedPath: cmp.Or(path, "spec")})
		}
		seenKeys[key] = entry.key
		errs = s.appendMisreadValues(errs, entry.value, childPath)
	}
	return errs
}

// startsWithLocalTag reports whether node is a scalar that is written with a leading !. It reads the document's
// content, because the parser does not record a ! that is followed by a space.
func (s yamlSource) startsWithLocalTag(node *yaml.Node) bool {
	if node.Kind != yaml.ScalarNode || node.Line > len(s.getLines()) {
		return false
	}
	line := s.getLines()[node.Line-1]
	if !strings.Contains(line, "!") {
		return false
	}
	// node.Column counts runes, starting at 1.
	column := 1
	for byteOffset := range line {
		if column == node.Column {
			return localTagPattern().MatchString(line[byteOffset:])
		}
		column++
	}
	return false
}
