package aggregate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// chooseSQL returns trueSQL if condition is true, and otherwise falseSQL.
func chooseSQL(condition bool, trueSQL, falseSQL string) string {
	if condition {
		return trueSQL
	}
	return falseSQL
}

// aliasList gives an alias to each distinct expression of a scan, so that ClickHouse evaluates it once per event.
type aliasList struct {
	// prefix is followed in each alias by the index of its expression.
	prefix      string
	expressions []string
}

// add returns the alias of the expression sql, which it adds unless the list has it. The constants zeroAmountSQL and
// emptyStringsSQL need no alias, and are returned as they are.
func (l *aliasList) add(sql string) string {
	if sql == zeroAmountSQL || sql == emptyStringsSQL {
		return sql
	}
	if !slices.Contains(l.expressions, sql) {
		l.expressions = append(l.expressions, sql)
	}
	return l.prefix + strconv.Itoa(slices.Index(l.expressions, sql))
}

// toSQL returns ", EXPRESSION AS ALIAS" for each expression, to follow another item of a SELECT or WITH clause.
func (l *aliasList) toSQL() string {
	var list strings.Builder
	for i, sql := range l.expressions {
		fmt.Fprintf(&list, ", %s AS %s%d", sql, l.prefix, i)
	}
	return list.String()
}

// matchSwitch builds a SQL expression that chooses among several expressions by the column match. A scan computes
// several aggregates at once, and match is the index of the one that a row is for.
type matchSwitch struct {
	// expressions holds the distinct expressions, in the order added.
	expressions         []string
	matchesByExpression map[string][]string
}

// addCase makes sql the expression for the rows whose column match is matchIndex.
func (s *matchSwitch) addCase(matchIndex int, sql string) {
	if s.matchesByExpression == nil {
		s.matchesByExpression = map[string][]string{}
	}
	if s.matchesByExpression[sql] == nil {
		s.expressions = append(s.expressions, sql)
	}
	s.matchesByExpression[sql] = append(s.matchesByExpression[sql], strconv.Itoa(matchIndex))
}

// toSQL returns a multiIf whose default is the first expression, or that expression alone if there is no other.
func (s *matchSwitch) toSQL() string {
	if len(s.expressions) == 1 {
		return s.expressions[0]
	}
	var cases strings.Builder
	for _, sql := range s.expressions[1:] {
		fmt.Fprintf(&cases, "match IN (%s), %s, ", strings.Join(s.matchesByExpression[sql], ", "), sql)
	}
	return "multiIf(" + cases.String() + s.expressions[0] + ")"
}
