package expr

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
)

// These limits keep the SQL of an expression within ClickHouse's default limits on the size and depth of a query.
const (
	// MaxLength is the maximum number of characters in an expression.
	MaxLength = 8192
	// maxDepth is the maximum nesting depth of the syntax tree.
	maxDepth = 32
	// maxTerms is the maximum number of syntax nodes other than literals.
	maxTerms = 300
	// maxLoopDepth limits nested exists and map calls, whose costs multiply, and so the work for one event.
	maxLoopDepth = 3
)

var tooDeepMessage = fmt.Sprintf("the expression nests more than %d deep; split it up", maxDepth)

// Position is a location in the source of an expression. Line and Column start at 1, and Column counts characters.
type Position struct{ Line, Column int }

// String returns the column, preceded by the line unless that is the first.
func (p Position) String() string {
	if p.Line > 1 {
		return fmt.Sprintf("line %d, column %d", p.Line, p.Column)
	}
	return fmt.Sprintf("column %d", p.Column)
}

// Error is a compile error. Its Message is for the user, and suggests a fix.
type Error struct {
	Position Position
	Message  string
}

// Error returns the position and the message. The caller adds the path of the field that holds the expression.
func (e *Error) Error() string {
	return e.Position.String() + ": " + e.Message
}

// CompileCondition compiles source to a node of TypeBool. Any error is an *Error.
func CompileCondition(source string, scope Scope) (*Node, error) {
	return compileSource(source, scope, (*compiler).lowerCondition)
}

// CompileValue compiles source to a node of any type. Any error is an *Error.
func CompileValue(source string, scope Scope) (*Node, error) {
	return compileSource(source, scope, (*compiler).lowerExpr)
}

// compileSource parses source, and converts the root of its syntax tree with lowerRoot.
func compileSource(source string, scope Scope, lowerRoot func(*compiler, ast.Expr) *Node) (*Node, error) {
	c := &compiler{source: []rune(source), scope: scope}
	syntaxTree := c.parseSource(source)
	if c.err != nil {
		return nil, c.err
	}
	root := lowerRoot(c, syntaxTree)
	if c.err != nil {
		return nil, c.err
	}
	return root, nil
}

// parseSource parses source with CEL's parser and sets c.sourceInfo. On failure it sets c.err and returns nil.
func (c *compiler) parseSource(source string) ast.Expr {
	if strings.TrimSpace(source) == "" {
		c.failAt(0, `the expression is empty; if it starts with "!", quote it, because YAML drops an unquoted one`)
		return nil
	}
	if len(c.source) > MaxLength {
		c.failAt(0, "the expression has %d characters, and the maximum is %d", len(c.source), MaxLength)
		return nil
	}
	// No macro is enabled, because CEL's has() macro rejects a call or an index as its argument.
	celParser, err := parser.NewParser(parser.EnableVariadicOperatorASTs(true), parser.MaxRecursionDepth(2*maxDepth))
	if err != nil {
		c.failAt(0, "%v", err)
		return nil
	}
	celSource := common.NewTextSource(source)
	syntaxTree, parseErrors := celParser.Parse(celSource)
	for _, parseError := range parseErrors.GetErrors() {
		// CEL's integers have 64 bits. lowerLiteral reads numbers from the source, so longer ones are valid here.
		if parseError.Message == "invalid int literal" {
			continue
		}
		offset, _ := celSource.LocationOffset(parseError.Location)
		c.reportSyntaxError(min(max(int(offset), 0), len(c.source)), parseError.Message)
		return nil
	}
	c.sourceInfo = syntaxTree.SourceInfo()
	return syntaxTree.Expr()
}

// offsetToPosition returns the line and column of the character at offset in c.source.
func (c *compiler) offsetToPosition(offset int) Position {
	position := Position{Line: 1, Column: 1}
	for _, r := range c.source[:offset] {
		position.Column++
		if r == '\n' {
			position = Position{Line: position.Line + 1, Column: 1}
		}
	}
	return position
}
