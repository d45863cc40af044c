package validation

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	kubectlyaml "go.yaml.in/yaml/v2"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/json"
	sigsyaml "sigs.k8s.io/yaml"
)

const (
	// maxDocumentBytes is above the API server's limit of 3 MiB for one request.
	maxDocumentBytes = 4 << 20
	// maxAliasExpansionBytes limits how much YAML aliases may enlarge a document, beyond doubling it.
	maxAliasExpansionBytes = 1 << 20

	// syntaxHint follows every error from a YAML parser. It covers the usual causes.
	syntaxHint = "check the indentation and the brackets, and put double quotes around a value that " +
		`is inside { } or [ ], contains ": ", or starts with punctuation`
)

// compileLazily returns a function that compiles pattern on its first call. Most runs of the binary never need it.
func compileLazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	footfallAPIVersionPattern = compileLazily(`(?i)apiVersion\W+footfall`)
	// unquotedNotPattern matches a value that starts with an unquoted !, which YAML reads as a tag.
	unquotedNotPattern           = compileLazily(`(?m)^([^#\n]*?\w:\s+)!([^!])`)
	contentAfterSeparatorPattern = compileLazily(`(?m)^---[ \t]*[^\s#]`)
	tabIndentPattern             = compileLazily(`(?m)^[ -]*\t[ \t]*[^\s#]`)
	noBreakSpacePattern          = compileLazily(`(?m)^[ -]*(\w+:)?\x{A0}`)
	// parserErrorPattern captures the line number, if any, and the message of an error from a YAML parser.
	parserErrorPattern = compileLazily(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	// zeroBasedErrorPattern matches the parser's errors whose line numbers start at 0 instead of 1.
	zeroBasedErrorPattern = compileLazily(`^did not find expected (','|key$|'-' indicator$)`)
)

// document is one YAML or JSON document of a file.
type document struct {
	file string
	// startLine is the line of the file on which the document starts.
	startLine int
	content   string
}

// syntaxError is the reason that a document cannot be parsed.
type syntaxError struct {
	// line is relative to the document, starting at 1.
	line    int
	message string
}

// toFileLine converts a line of the document to a line of its file. Both start at 1.
func (d document) toFileLine(line int) int {
	return d.startLine + line - 1
}

// mentionsFootfallAPIVersion reports whether the content has an apiVersion that starts with "footfall". That
// distinguishes an invalid Footfall manifest from a file that is not meant to be valid YAML, such as a Helm template.
// It ignores NUL bytes, so it also recognizes UTF-16.
func (d document) mentionsFootfallAPIVersion() bool {
	return footfallAPIVersionPattern().MatchString(strings.ReplaceAll(d.content, "\x00", ""))
}

// parse returns the value that kubectl would send for the document, and the source positions of its fields.
func (d document) parse() (any, yamlSource, *syntaxError) {
	if syntaxErr := d.checkContent(); syntaxErr != nil {
		return nil, yamlSource{}, syntaxErr
	}
	value, root, err := decodeDocument(d.content)
	if err != nil && unquotedNotPattern().MatchString(d.content) {
		// Replacing each unquoted ! with a letter lets the rest of the document be validated. findMisreadValues still
		// reports the !, because it reads the original content.
		value, root, err = decodeDocument(unquotedNotPattern().ReplaceAllString(d.content, "${1}x${2}"))
	}
	if err != nil {
		return nil, yamlSource{}, d.convertParserError(err)
	}

	if _, isString := value.(string); isString {
		const message = "YAML reads this document as a single string; put a space after each field's colon"
		return nil, yamlSource{}, &syntaxError{line: root.Line, message: message}
	}
	apiVersions := slices.DeleteFunc(listEntries(root),
		func(entry yamlEntry) bool { return entry.key.Value != "apiVersion" })
	if len(apiVersions) > 1 {
		const message = "a second apiVersion; put a line of --- between two objects"
		return nil, yamlSource{}, &syntaxError{line: apiVersions[1].key.Line, message: message}
	}
	return value, newYAMLSource(d, root), nil
}

// checkContent returns the first error that can be found without parsing, in the size, the encoding or the separators,
// or nil.
func (d document) checkContent() *syntaxError {
	if len(d.content) > maxDocumentBytes {
		message := fmt.Sprintf("the document is over %d MiB, more than the API server accepts", maxDocumentBytes>>20)
		return &syntaxError{line: 1, message: message}
	}
	if strings.Contains(d.content, "\x00") {
		const message = "the file has NUL bytes, as UTF-16 with no byte-order mark does; save it as UTF-8"
		return &syntaxError{line: 1, message: message}
	}
	return d.checkForbiddenPattern(contentAfterSeparatorPattern(),
		"kubectl allows only a comment after ---; start a new line")
}

// decodeDocument parses content twice. The value comes from kubectl's parser, which follows YAML 1.1, and root comes
// from yaml.v3, which keeps source positions. If content is valid JSON, the value comes from encoding/json instead, and
// an error from yaml.v3 only leaves root empty.
func decodeDocument(content string) (value any, root *yaml.Node, err error) {
	root, treeErr := parseNodeTree(content)
	if err := json.Unmarshal([]byte(content), &value); err == nil {
		// JSON has a few escape sequences that YAML lacks. A document that uses them has no positions.
		return value, cmp.Or(root, &yaml.Node{}), nil
	}
	if treeErr != nil {
		// kubectl's parser reports the line of the error, whereas yaml.v3 reports the start of the enclosing block.
		kubectlErr := kubectlyaml.Unmarshal([]byte(content), &struct{}{})
		if _, isTypeError := errors.AsType[*kubectlyaml.TypeError](kubectlErr); kubectlErr != nil && !isTypeError {
			return nil, nil, kubectlErr
		}
		return nil, nil, treeErr
	}
	contentJSON, err := sigsyaml.YAMLToJSON([]byte(content))
	if err != nil {
		return nil, nil, err
	}
	if err := json.Unmarshal(contentJSON, &value); err != nil {
		return nil, nil, err
	}
	return value, root, nil
}

// parseNodeTree returns the root node of content. It fails if content has more than one document, or if its aliases
// exceed maxAliasExpansionBytes.
func parseNodeTree(content string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(content))
	var tree yaml.Node
	err := decoder.Decode(&tree)
	if errors.Is(err, io.EOF) {
		return &tree, nil
	}
	if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil,
			errors.New("kubectl would read only the start of this document; indent its top-level fields alike, " +
				"put a line of --- between two objects, and end lines with LF or CRLF")
	}
	maxSize := 2*len(content) + maxAliasExpansionBytes
	if estimateExpandedSize(&tree, maxSize, map[*yaml.Node]int{}) >= maxSize {
		return nil, fmt.Errorf("its aliases add over %d MiB to the document", maxAliasExpansionBytes>>20)
	}
	return tree.Content[0], nil
}

// estimateExpandedSize returns the approximate size in bytes of node with its aliases expanded, capped at maxSize.
// sizes memoizes the nodes already visited.
func estimateExpandedSize(node *yaml.Node, maxSize int, sizes map[*yaml.Node]int) int {
	node = resolveAlias(node)
	if size, ok := sizes[node]; ok {
		return size
	}
	// A node that contains itself reads this value, and so gets maxSize.
	sizes[node] = maxSize
	size := len(node.Value) + 1
	for _, child := range node.Content {
		size = min(maxSize, size+estimateExpandedSize(child, maxSize, sizes))
	}
	sizes[node] = size
	return size
}

// convertParserError returns the syntaxError for err, an error from decodeDocument. A tab, a no-break space or an
// unquoted ! in the content takes precedence over the parser's own message, as the likely cause.
func (d document) convertParserError(err error) *syntaxError {
	parts := parserErrorPattern().FindStringSubmatch(err.Error())
	if parts == nil {
		return &syntaxError{line: 1, message: err.Error()}
	}
	// The parser omits the number of the first line, which leaves line at 0.
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	if zeroBasedErrorPattern().MatchString(cause) {
		line++
	}
	message := "not valid YAML: " + cause + "; " + syntaxHint
	return cmp.Or(
		d.checkForbiddenPattern(tabIndentPattern(), "this line is indented with a tab; YAML allows only spaces"),
		d.checkForbiddenPattern(noBreakSpacePattern(), noBreakSpaceMessage),
		d.checkForbiddenPattern(unquotedNotPattern(), unquotedNotMessage),
		&syntaxError{line: max(line, 1), message: message},
	)
}

// checkForbiddenPattern returns an error with message at the line on which the first match of pattern ends, or nil.
func (d document) checkForbiddenPattern(pattern *regexp.Regexp, message string) *syntaxError {
	match := pattern.FindStringIndex(d.content)
	if match == nil {
		return nil
	}
	lastByteOffset := match[1] - 1
	return &syntaxError{line: strings.Count(d.content[:lastByteOffset], "\n") + 1, message: message}
}
