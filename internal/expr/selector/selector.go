// Package selector compiles the element selector of an EventDefinition, which gives a name to the clicks that the SDK
// captured on some elements of a site or an app.
//
// The result of Compile is an expression about an event, so builds run it as SQL and rules run it in Go. The SDK's
// element picker has its own matcher, and must pass the same cases in testdata/vectors.json. The picker is the browser
// overlay in which a user selects an element.
package selector

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/urlescape"
	"footfall.dev/footfall/internal/expr"
)

// ClickEventName is the name under which every captured click is stored.
const ClickEventName = "Element Clicked"

// Compile returns the condition that an event is a click on an element that the selector in elements matches. The
// returned error joins one error for each invalid field, and each names its field by the path in an EventDefinition.
func Compile(elements v1alpha1.Elements) (*expr.Node, error) {
	if (elements.Web == nil) == (elements.App == nil) {
		return nil, errors.New("spec: needs exactly one of web and app")
	}
	if elements.Web != nil {
		return compileWeb(*elements.Web)
	}
	return compileApp(*elements.App)
}

// compileWeb returns the condition that an event is a click on an element of a site that the selector matches.
func compileWeb(web v1alpha1.WebElements) (*expr.Node, error) {
	if web == (v1alpha1.WebElements{}) {
		return nil, newEmptySelectorError("spec.web")
	}
	if strings.Contains(string(web.XPath), "[") {
		return nil, errors.New("spec.web.xpath: clicks are captured with no positions; " +
			"leave out the brackets, and use index or value")
	}
	b := newConditionBuilder("spec.web")
	b.addElementPath("xpath", web.XPath)
	b.addDomain(web.Domain)
	b.addURLPath(web.Path)
	// The SDK captures a space in a query as a plus sign.
	b.addURLGlob("query", v1alpha1.Glob(strings.ReplaceAll(string(web.Query), " ", "+")))
	b.addGlob("value", web.Value)
	b.addHostGlob("link", web.Link, urlGlobToRegexp)
	b.addIndex(web.Index)
	return b.build()
}

// compileApp returns the condition that an event is a click on an element of an app that the selector matches.
func compileApp(app v1alpha1.AppElements) (*expr.Node, error) {
	if app == (v1alpha1.AppElements{}) {
		return nil, newEmptySelectorError("spec.app")
	}
	b := newConditionBuilder("spec.app")
	b.addElementPath("elemPath", app.ElemPath)
	b.addGlob("appPage", app.AppPage)
	b.addGlob("value", app.Value)
	b.addIndex(app.Index)
	return b.build()
}

// newEmptySelectorError returns the error for a selector at fieldPath that has no attributes.
func newEmptySelectorError(fieldPath string) error {
	return fmt.Errorf("%s: give at least one attribute; every click is already named %q", fieldPath, ClickEventName)
}

// conditionBuilder collects a condition or a validation error for each attribute of a selector. The key of an attribute
// is the name of both its field in the spec and its property in a click event. The order of the conditions is hashed
// into stored keys.
type conditionBuilder struct {
	fieldPath  string // spec.web or spec.app
	conditions []*expr.Node
	errs       []error
}

// newConditionBuilder returns a builder whose first condition is that the event is a click.
func newConditionBuilder(fieldPath string) *conditionBuilder {
	return &conditionBuilder{fieldPath: fieldPath, conditions: []*expr.Node{expr.EventNameIn(ClickEventName)}}
}

// addElementPath requires the property key to match path. Even if path is empty, the property must be present, because
// it distinguishes the clicks on a site (xpath) from those in an app (elemPath).
func (b *conditionBuilder) addElementPath(key string, path v1alpha1.ElementPath) {
	if path == "" {
		b.conditions = append(b.conditions, newCondition(expr.OpHas, NewPropertyNode(key, expr.TypeString)))
		return
	}
	pattern, err := elementPathToRegexp(string(path))
	if err != nil {
		b.addError(key, err.Error())
		return
	}
	b.addRegexp(key, pattern)
}

var trailingPortRegexp = regexp.MustCompile(`:\d+$`)

// addDomain requires the page's host name to match domain, which it converts to lower case. It records an error if
// domain has a scheme, a port or a path.
func (b *conditionBuilder) addDomain(domain v1alpha1.Glob) {
	if strings.Contains(string(domain), "/") || trailingPortRegexp.MatchString(string(domain)) {
		b.addError("domain", "write the host name alone, such as shop.example, with no scheme, port or path")
	}
	b.addHostGlob("domain", v1alpha1.Glob(strings.ToLower(string(domain))), globToRegexp)
}

// addURLPath requires the path of the page's URL to match path. It records an error if path is not empty and starts
// with neither / nor *.
func (b *conditionBuilder) addURLPath(path v1alpha1.Glob) {
	if path != "" && path[0] != '/' && path[0] != '*' {
		b.addError("path", "must start with / or *, as in /item/*")
	}
	b.addURLGlob("path", path)
}

// addGlob requires the property key to match glob, unless glob is empty.
func (b *conditionBuilder) addGlob(key string, glob v1alpha1.Glob) {
	if glob != "" {
		b.addRegexp(key, globToRegexp(string(glob)))
	}
}

// addURLGlob requires the property key, a part of a URL that may be percent-encoded, to match glob, unless it is empty.
func (b *conditionBuilder) addURLGlob(key string, glob v1alpha1.Glob) {
	if glob != "" {
		b.addRegexp(key, urlGlobToRegexp(string(glob)))
	}
}

// addHostGlob requires the property key to match glob, unless glob is empty. The host name in glob matches both in
// Unicode and in Punycode. toRegexp converts a glob to a regular expression.
func (b *conditionBuilder) addHostGlob(key string, glob v1alpha1.Glob, toRegexp func(string) string) {
	if glob == "" {
		return
	}
	original := string(glob)
	pattern := toRegexp(original)
	ascii, unicode := urlescape.HostToASCII(original), urlescape.HostToUnicode(original)
	if ascii != unicode {
		pattern = fmt.Sprintf("(?:%s|%s|%s)", pattern, toRegexp(ascii), toRegexp(unicode))
	}
	b.addRegexp(key, pattern)
}

// addRegexp requires the whole of the property key to match the regular expression pattern.
func (b *conditionBuilder) addRegexp(key, pattern string) {
	compiled, err := regexp.Compile("(?s)^" + pattern + "$")
	if err != nil {
		b.addError(key, "is not valid text, or is too long")
		return
	}
	b.conditions = append(b.conditions, expr.NewRegexpMatch(NewPropertyNode(key, expr.TypeString), compiled))
}

// addIndex requires the element's position in its list to equal *index, unless index is nil.
func (b *conditionBuilder) addIndex(index *int32) {
	if index == nil {
		return
	}
	literal := &expr.Node{Op: expr.OpLiteral, Type: expr.TypeNumber, Value: strconv.Itoa(int(*index))}
	b.conditions = append(b.conditions, newCondition(expr.OpEqual, NewPropertyNode("index", expr.TypeNumber), literal))
}

// addError records a validation error for the attribute key.
func (b *conditionBuilder) addError(key, message string) {
	b.errs = append(b.errs, fmt.Errorf("%s.%s: %s", b.fieldPath, key, message))
}

// build returns the conjunction of the conditions, or else all the errors.
func (b *conditionBuilder) build() (*expr.Node, error) {
	if len(b.errs) > 0 {
		return nil, errors.Join(b.errs...)
	}
	return newCondition(expr.OpAnd, b.conditions...), nil
}

// newCondition returns a node of TypeBool that applies op to args.
func newCondition(op expr.Op, args ...*expr.Node) *expr.Node {
	return &expr.Node{Op: op, Type: expr.TypeBool, Args: args}
}

// NewPropertyNode returns the expression properties[key], converted to resultType.
func NewPropertyNode(key string, resultType expr.Type) *expr.Node {
	properties := &expr.Node{Op: expr.OpVariable, Type: expr.TypeDynamic, Value: "properties"}
	field := &expr.Node{Op: expr.OpField, Type: expr.TypeDynamic, Value: key, Args: []*expr.Node{properties}}
	return &expr.Node{Op: expr.OpConvert, Type: resultType, Args: []*expr.Node{field}}
}
