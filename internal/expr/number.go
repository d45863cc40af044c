package expr

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
)

// Numbers are fixed-point decimals. Each is truncated to ten fraction digits and then rounded to nine, so it needs 38
// digits, which is the precision of ClickHouse's Decimal128.
const (
	maxIntegerDigits = 28
	fractionDigits   = 9
	// numberPattern matches the strings that convert to numbers, in both Go and SQL. It captures the integer digits
	// and the exponent.
	numberPattern = `^-?0*([0-9]{1,28})(?:\.[0-9]+)?(?:[eE]([+-]?[0-9]{1,3}))?$`
)

var numberRegexp = regexp.MustCompile(numberPattern)

// parseDecimal returns the number in input, rounded to fractionDigits. It returns false if input is not a number, or
// has more than maxIntegerDigits.
func parseDecimal(input string) (decimal.Decimal, bool) {
	groups := numberRegexp.FindStringSubmatch(input)
	if groups == nil {
		return decimal.Zero, false
	}
	exponent, err := strconv.Atoi(cmp.Or(groups[2], "0"))
	if err != nil || len(strings.TrimLeft(groups[1], "0"))+exponent > maxIntegerDigits {
		return decimal.Zero, false
	}
	number, err := decimal.NewFromString(input)
	return number.Round(fractionDigits), err == nil
}

// parseBillionths is the allocation-free fast path for common numbers. It returns input multiplied by 1e9, or false
// unless input has no exponent and at most nine digits on each side of the point.
func parseBillionths(input string) (int64, bool) {
	digits, isNegative := strings.CutPrefix(input, "-")
	integer, fraction, hasPoint := strings.Cut(digits, ".")
	if integer == "" || len(integer) > fractionDigits || len(fraction) > fractionDigits || hasPoint && fraction == "" {
		return 0, false
	}
	padding := "000000000"[len(fraction):]
	var billionths int64
	for _, part := range [...]string{integer, fraction, padding} {
		for _, digit := range part {
			if digit < '0' || digit > '9' {
				return 0, false
			}
			billionths = billionths*10 + int64(digit-'0')
		}
	}
	if isNegative {
		billionths = -billionths
	}
	return billionths, true
}

// compareDecimals returns -1, 0 or 1 as a is less than, equal to or greater than b. Both must be valid decimals.
func compareDecimals(a, b string) int {
	if x, ok := parseBillionths(a); ok {
		if y, ok := parseBillionths(b); ok {
			return cmp.Compare(x, y)
		}
	}
	return decimal.RequireFromString(a).Cmp(decimal.RequireFromString(b))
}

// applyArithmetic applies OpAdd, OpSubtract, OpMultiply or OpDivide to a and b, which must be valid decimals. The
// result is missing on overflow and on division by zero.
func applyArithmetic(op Op, a, b string) value {
	left := decimal.RequireFromString(a)
	right := decimal.RequireFromString(b)
	var result decimal.Decimal
	switch op {
	case OpAdd:
		result = left.Add(right)
	case OpSubtract:
		result = left.Sub(right)
	case OpMultiply:
		result = left.Mul(right)
	default:
		if right.IsZero() {
			return value{}
		}
		result, _ = left.QuoRem(right, fractionDigits+1)
	}
	return parseNumberValue(result.String())
}

// normalizeNumber returns the canonical string of a JSON number: 5.0 becomes "5" and 1e3 becomes "1000". All other
// digits are kept.
func normalizeNumber(number string) string {
	if strings.ContainsAny(number, "eE") {
		if parsed, ok := parseDecimal(number); ok {
			return parsed.String()
		}
		return number
	}
	if strings.Contains(number, ".") {
		number = strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
	}
	if number == "-0" {
		return "0"
	}
	return number
}
