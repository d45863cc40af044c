package expr

import "regexp"

// NewRegexpMatch returns the condition that subject, a TypeString, matches pattern. Go and ClickHouse both use RE2's
// syntax. The expression language has no syntax for this operation, so only Go code can create it.
func NewRegexpMatch(subject *Node, pattern *regexp.Regexp) *Node {
	n := newNode(OpMatches, TypeBool, subject, newLiteral(TypeString, pattern.String()))
	n.Pattern = pattern
	return n
}

// evalMatches evaluates an OpMatches node.
func (e *Evaluator) evalMatches(n *Node) bool {
	subject := e.evalNode(n.Args[0])
	return subject.kind != missingKind && n.Pattern.MatchString(subject.scalar)
}
