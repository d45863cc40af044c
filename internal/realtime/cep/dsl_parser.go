package cep

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/expr"
)

// maxConditionDepth limits the nesting of NOT and parentheses, and so the parser's recursion.
const maxConditionDepth = 16

var (
	tokenPattern = regexp.MustCompile(strings.Join([]string{
		`'(?:[^']|'')*'`, `"(?:[^"]|"")*"`, // A string literal, in which a quote is escaped by doubling it.
		`-?[0-9]+(?:\.[0-9]+)?`,             // A number.
		`[\pL_][\pL\pN_]*(?:\.[\pL\pN_]+)*`, // An identifier, with optional dotted keys.
		`->`, `[<>!=]=`, `<>`,               // An operator of two characters.
		`[^\s\pZ]`, // Any other character that is not white space.
	}, "|"))
	stepNamePattern = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	numberPattern   = regexp.MustCompile(`^-?[0-9]`)
)

// token is a lexical token of spec.dsl. An empty value marks the end of the input.
type token struct {
	value string
	// offset is the token's byte offset in the source.
	offset int
}

// dslCondition is a node in the syntax tree of a WHERE clause.
type dslCondition struct {
	// op is OpAnd, OpOr or OpNot, which apply to children. It is empty for a leaf, which is a comparison.
	op       expr.Op
	children []*dslCondition
	comparison
}

// comparison is a comparison operator, IN or LIKE, and its operands. The left operand is the first.
type comparison struct {
	operator token
	operands []operand
}

// operand is a literal, or a reference to a field of a step's event.
type operand struct {
	token
	// isString is true for a string literal, whose value is unquoted.
	isString bool
	// step is the index of the referenced step, and keys is the path of the field. keys is nil for a literal.
	step int
	keys []string
}

// parser is a recursive-descent parser for spec.dsl, which has the form `EVENT: e1->e2 WHERE condition`. Keywords are
// case-insensitive. It records only its first error, and then behaves as if the input had ended.
type parser struct {
	source string
	// tokens holds the tokens that have not been consumed.
	tokens    []token
	stepNames []string
	// depth is the current recursion depth of parseUnary.
	depth int
	err   error
}

// newParser splits source into tokens, and returns a parser that is at the first one.
func newParser(source string) *parser {
	p := &parser{source: source}
	for _, bounds := range tokenPattern.FindAllStringIndex(source, -1) {
		p.tokens = append(p.tokens, token{value: source[bounds[0]:bounds[1]], offset: bounds[0]})
	}
	return p
}

// setError records an error at the line and column of t, unless one is recorded already, and discards the remaining
// tokens.
func (p *parser) setError(t token, format string, args ...any) {
	p.tokens = nil
	if p.err != nil {
		return
	}
	prefix := p.source[:t.offset]
	linePrefix := prefix[strings.LastIndex(prefix, "\n")+1:]
	position := expr.Position{Line: 1 + strings.Count(prefix, "\n"), Column: 1 + utf8.RuneCountInString(linePrefix)}
	p.err = &expr.Error{Position: position, Message: fmt.Sprintf(format, args...)}
}

// setUnexpectedTokenError records a syntax error at the token actual. expected describes what the grammar requires
// there.
func (p *parser) setUnexpectedTokenError(actual token, expected string) {
	switch actual.value {
	case "":
		p.setError(actual, "the text ends where %s must come", expected)
	case "'", `"`:
		p.setError(actual, "this quote is never closed")
	case "‘", "’", "“", "”":
		p.setError(actual, "write straight quotes, ', around text")
	default:
		p.setError(actual, "%s must come here, not %q", expected, actual.value)
	}
}

// nextToken consumes and returns the next token, or returns an empty token at the end of the input.
func (p *parser) nextToken() token {
	if len(p.tokens) == 0 {
		return token{offset: len(strings.TrimRight(p.source, " \r\n"))}
	}
	next := p.tokens[0]
	p.tokens = p.tokens[1:]
	return next
}

// acceptToken consumes the next token if it equals value, ignoring case, and reports whether it did.
func (p *parser) acceptToken(value string) bool {
	if len(p.tokens) == 0 || !strings.EqualFold(p.tokens[0].value, value) {
		return false
	}
	p.nextToken()
	return true
}

// expectToken consumes the next token, and records an error unless it equals value, ignoring case.
func (p *parser) expectToken(value string) {
	if !p.acceptToken(value) {
		p.setUnexpectedTokenError(p.nextToken(), fmt.Sprintf("%q", value))
	}
}

// parseRule parses the whole input. It returns the step names and the top-level conjuncts of the WHERE clause.
func (p *parser) parseRule() (stepNames []token, conjuncts []*dslCondition) {
	p.expectToken("EVENT")
	p.expectToken(":")
	for {
		name := p.nextToken()
		if !stepNamePattern.MatchString(name.value) || strings.EqualFold(name.value, "WHERE") {
			p.setUnexpectedTokenError(name, "a step's name, such as e1,")
		} else if len(stepNames) == maxSteps {
			p.setError(name, "a pattern may have at most %d steps", maxSteps)
		}
		stepNames = append(stepNames, name)
		p.stepNames = append(p.stepNames, name.value)
		if !p.acceptToken("->") {
			break
		}
	}
	expectedNext := `"->" or WHERE`
	if p.acceptToken("WHERE") {
		conjuncts = p.parseOr().splitConjuncts()
		expectedNext = "AND or OR"
	}
	p.acceptToken(";")
	if len(p.tokens) > 0 {
		p.setUnexpectedTokenError(p.nextToken(), expectedNext)
	}
	return stepNames, conjuncts
}

// parseOr parses a complete condition: one or more AND sequences, separated by OR.
func (p *parser) parseOr() *dslCondition { return p.parseSequence(expr.OpOr, p.parseAnd) }

// parseAnd parses one or more unary conditions, separated by AND.
func (p *parser) parseAnd() *dslCondition { return p.parseSequence(expr.OpAnd, p.parseUnary) }

// parseSequence parses one or more conditions with parseChild, separated by the keyword of op. It returns a single
// condition as it is, without a parent node.
func (p *parser) parseSequence(op expr.Op, parseChild func() *dslCondition) *dslCondition {
	children := []*dslCondition{parseChild()}
	for p.acceptToken(string(op)) {
		children = append(children, parseChild())
	}
	if len(children) == 1 {
		return children[0]
	}
	return &dslCondition{op: op, children: children}
}

// parseUnary parses a negation, a parenthesized condition or a comparison.
func (p *parser) parseUnary() *dslCondition {
	p.depth++
	defer func() { p.depth-- }()
	if p.depth > maxConditionDepth {
		p.setError(p.nextToken(), "the condition nests more than %d deep", maxConditionDepth)
	}
	if p.acceptToken("NOT") {
		return negateCondition(p.parseUnary())
	}
	if p.acceptToken("(") {
		condition := p.parseOr()
		p.expectToken(")")
		return condition
	}
	left := p.parseOperand()
	if p.acceptToken("NOT") {
		return negateCondition(p.parseComparison(left, "IN or LIKE", "IN", "LIKE"))
	}
	return p.parseComparison(left, "a comparison, IN or LIKE",
		"=", "==", "!=", "<>", "<", "<=", ">", ">=", "IN", "LIKE")
}

func negateCondition(condition *dslCondition) *dslCondition {
	return &dslCondition{op: expr.OpNot, children: []*dslCondition{condition}}
}

// parseComparison parses the operator and the right operands that follow left. The operator must be one of
// allowedOperators, which expected describes for the error message.
func (p *parser) parseComparison(left operand, expected string, allowedOperators ...string) *dslCondition {
	operator := p.nextToken()
	operator.value = strings.ToUpper(operator.value)
	if !slices.Contains(allowedOperators, operator.value) {
		p.setUnexpectedTokenError(operator, expected)
	}
	operands := []operand{left}
	if operator.value == "IN" {
		p.expectToken("(")
		operands = append(operands, p.parseOperand())
		for p.acceptToken(",") {
			operands = append(operands, p.parseOperand())
		}
		p.expectToken(")")
	} else {
		operands = append(operands, p.parseOperand())
	}
	return &dslCondition{comparison: comparison{operator: operator, operands: operands}}
}

// parseOperand parses a string, a number, a boolean, or a field such as e1.extra_info.scene. The key extra_info is
// optional.
func (p *parser) parseOperand() operand {
	t := p.nextToken()
	if len(t.value) > 1 && (t.value[0] == '\'' || t.value[0] == '"') {
		quote := t.value[:1]
		unquoted := strings.ReplaceAll(t.value[1:len(t.value)-1], quote+quote, quote)
		return operand{token: token{value: unquoted, offset: t.offset}, isString: true}
	}
	if numberPattern.MatchString(t.value) || strings.EqualFold(t.value, "true") || strings.EqualFold(t.value, "false") {
		return operand{token: token{value: strings.ToLower(t.value), offset: t.offset}}
	}
	stepName, path, hasPath := strings.Cut(t.value, ".")
	if !hasPath {
		p.setUnexpectedTokenError(t, "a key, such as e1.extra_info.scene, a number or text in quotes")
		return operand{}
	}
	step := slices.Index(p.stepNames, stepName)
	if step < 0 {
		p.setError(t, "there is no step named %q%s", stepName, suggest.FormatHint(stepName, p.stepNames))
		return operand{}
	}
	return operand{token: t, step: step, keys: strings.Split(strings.TrimPrefix(path, "extra_info."), ".")}
}

// splitConjuncts flattens nested ANDs into their operands.
func (c *dslCondition) splitConjuncts() []*dslCondition {
	if c.op != expr.OpAnd {
		return []*dslCondition{c}
	}
	var conjuncts []*dslCondition
	for _, child := range c.children {
		conjuncts = append(conjuncts, child.splitConjuncts()...)
	}
	return conjuncts
}

// maxStepIndex returns the highest index of a step that c refers to, or 0 if it refers to none.
func (c *dslCondition) maxStepIndex() int {
	index := 0
	for _, child := range c.children {
		index = max(index, child.maxStepIndex())
	}
	for _, operand := range c.operands {
		index = max(index, operand.step)
	}
	return index
}
