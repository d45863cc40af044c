package plan

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// AsOfParameter names the parameter that every template receives: the date that its tag is built for.
const AsOfParameter = "asOf"

// parameterType holds the rules for one type of template parameter.
type parameterType struct {
	// description says, in an error message, what values isValid accepts.
	description string
	isValid     func(value string) bool
	// sqlTypePattern matches the ClickHouse types that a placeholder for the parameter may have.
	sqlTypePattern *regexp.Regexp
	// suggestedSQLType is the one of those that an error message proposes.
	suggestedSQLType string
}

// parameterTypes holds the rules for each type that a template may declare for a parameter. None allows a placeholder
// of the ClickHouse type Identifier, which would let a tag choose the table or the column to read.
var parameterTypes = map[v1alpha1.ParameterType]parameterType{
	"String": {
		description:      "any text",
		isValid:          func(string) bool { return true },
		sqlTypePattern:   regexp.MustCompile(`^String$`),
		suggestedSQLType: "String",
	},
	"Integer": {
		description:      `a whole number such as "30"`,
		isValid:          isInteger,
		sqlTypePattern:   regexp.MustCompile(`^U?Int(8|16|32|64|128|256)$`),
		suggestedSQLType: "Int64",
	},
	"Number": {
		description:      `a number such as "0.5"`,
		isValid:          regexp.MustCompile(`^-?\d{1,29}(\.\d{1,9})?$`).MatchString,
		sqlTypePattern:   regexp.MustCompile(`^(Float(32|64)$|Decimal)`),
		suggestedSQLType: "Decimal(38, 9)",
	},
	"Boolean": {
		description:      `"true" or "false"`,
		isValid:          regexp.MustCompile(`^(true|false)$`).MatchString,
		sqlTypePattern:   regexp.MustCompile(`^Bool(ean)?$`),
		suggestedSQLType: "Bool",
	},
	"Date": {
		description:      `a date from 1970 to 2148, such as "2026-12-31"`,
		isValid:          isDate,
		sqlTypePattern:   regexp.MustCompile(`^Date(32)?$`),
		suggestedSQLType: "Date",
	},
}

// isInteger reports whether value is a decimal integer that fits in an int64.
func isInteger(value string) bool {
	_, err := strconv.ParseInt(value, 10, 64)
	return err == nil
}

// isDate reports whether value is a date, as YYYY-MM-DD, that ClickHouse's type Date can hold.
func isDate(value string) bool {
	day, err := time.Parse(time.DateOnly, value)
	return err == nil && day.Year() >= 1970 && day.Year() <= 2148
}

// validateArgument checks that value has the parameter's declaredType, and fits each of the sqlTypes of its
// placeholders.
func (c *compiler) validateArgument(
	field string, declaredType v1alpha1.ParameterType, value v1alpha1.ParameterValue, sqlTypes []string,
) {
	if rules, isKnown := parameterTypes[declaredType]; isKnown && !rules.isValid(string(value)) {
		c.addErrorf(field, "%q is not %s", value, rules.description)
		return
	}
	for _, sqlType := range sqlTypes {
		if isOutOfRange(string(value), sqlType) {
			c.addErrorf(field, "%s does not fit in %s, the type of its placeholder in the SQL", value, sqlType)
			return
		}
	}
}

// isOutOfRange reports whether sqlType is an integer type that cannot hold value. ClickHouse would wrap it silently.
func isOutOfRange(value, sqlType string) bool {
	prefix, width, isIntegerType := strings.Cut(sqlType, "Int")
	bitSize, err := strconv.Atoi(width)
	if !isIntegerType || err != nil {
		return false
	}
	if prefix == "U" {
		_, err = strconv.ParseUint(value, 10, min(bitSize, 64))
	} else {
		_, err = strconv.ParseInt(value, 10, min(bitSize, 64))
	}
	return err != nil
}

func listParameterNames(parameters []v1alpha1.Parameter) []string {
	var names []string
	for _, parameter := range parameters {
		names = append(names, parameter.Name)
	}
	return names
}
