package fileimport

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

const (
	// thousandsSeparators are the characters that may group digits, unless they are the decimal mark.
	thousandsSeparators = ".,'’ \u00a0\u202f\u2009"
	// minPhoneNumberLength is the length from which digits after a plus sign are a phone number.
	minPhoneNumberLength = 7
)

// negativeNotations are the ways to write a negative number.
var negativeNotations = []struct{ prefix, suffix string }{
	{prefix: "-"}, {prefix: "−"}, {prefix: "(", suffix: ")"}, {suffix: "-"},
}

// appendNumber appends cell to out as a JSON number, if cell is a valid number with decimalMark, which is '.' or ','.
// It removes currency symbols and thousands separators. Otherwise it returns out unchanged and false. It copies digits
// and does no arithmetic, so no precision is lost.
func appendNumber(out []byte, cell string, decimalMark byte) ([]byte, bool) {
	if isPlainInteger(cell) {
		return append(out, cell...), true
	}
	if cell != "" && isASCIILetter(cell[0]) {
		// This is a fast path: most cells that are not numbers start with a letter.
		return out, false
	}
	unsigned, isNegative, _ := stripSignAndCurrency(cell)
	number := out
	if isNegative {
		number = append(number, '-')
	}
	number, rest, ok := appendIntegerPart(number, unsigned, decimalMark)
	if !ok {
		return out, false
	}
	hasFraction := rest != "" && rest[0] == decimalMark
	if hasFraction {
		var fraction string
		fraction, rest = cutDigits(rest[1:])
		if fraction == "" {
			return out, false
		}
		number = append(number, '.')
		number = append(number, fraction...)
	}
	if rest != "" && !isExponent(rest, hasFraction) {
		return out, false
	}
	return append(number, rest...), true
}

// appendNumberWithEitherMark is appendNumber with a decimal point or, failing that, a decimal comma. It is for
// timestamps and long ids, which have too many digits to be valid with both.
func appendNumberWithEitherMark(out []byte, cell string) ([]byte, bool) {
	if number, ok := appendNumber(out, cell, '.'); ok {
		return number, true
	}
	return appendNumber(out, cell, ',')
}

// isPlainInteger reports whether cell consists of digits only, and is 0 or has no leading zero. A value such as 007 is
// a code, not a number.
func isPlainInteger(cell string) bool {
	digits, rest := cutDigits(cell)
	return rest == "" && (len(digits) == 1 || (len(digits) > 1 && digits[0] != '0'))
}

// stripSignAndCurrency removes the sign and the currency symbol from a number such as -£5, £-5, (£5), 5- or −5 €.
// currency is 0 if there is no symbol.
func stripSignAndCurrency(cell string) (unsigned string, isNegative bool, currency rune) {
	if cell == "" || (isDigit(cell[0]) && isDigit(cell[len(cell)-1])) {
		return cell, false, 0
	}
	unsigned, currency = cutCurrencySymbol(foldFullWidth(cell))
	for _, notation := range negativeNotations {
		inner, found := strings.CutPrefix(unsigned, notation.prefix)
		if found && strings.HasSuffix(inner, notation.suffix) {
			unsigned = strings.TrimSuffix(inner, notation.suffix)
			isNegative = true
			break
		}
	}
	if currency == 0 {
		unsigned, currency = cutCurrencySymbol(unsigned)
	}
	afterPlus, hasPlus := strings.CutPrefix(unsigned, "+")
	if hasPlus && !isNegative && !isPhoneNumber(afterPlus) {
		unsigned = afterPlus
	}
	return unsigned, isNegative, currency
}

// isPhoneNumber reports whether afterPlus, which follows a plus sign, is a phone number rather than a positive number.
func isPhoneNumber(afterPlus string) bool {
	return len(afterPlus) >= minPhoneNumberLength && !strings.ContainsAny(afterPlus, ".,")
}

// foldFullWidth converts the full-width digits and punctuation of East Asian keyboards to ASCII.
func foldFullWidth(cell string) string {
	// In UTF-8, every full-width form starts with this byte.
	if strings.IndexByte(cell, 0xef) < 0 {
		return cell
	}
	return width.Fold.String(cell)
}

// cutCurrencySymbol removes a currency symbol from the start or the end of amount. symbol is 0 if there is none.
func cutCurrencySymbol(amount string) (rest string, symbol rune) {
	if first, size := utf8.DecodeRuneInString(amount); unicode.Is(unicode.Sc, first) {
		return strings.TrimSpace(amount[size:]), first
	}
	if last, size := utf8.DecodeLastRuneInString(amount); unicode.Is(unicode.Sc, last) {
		return strings.TrimSpace(amount[:len(amount)-size]), last
	}
	return amount, 0
}

// appendIntegerPart appends to out the digits of unsigned before its decimal mark, without thousands separators. rest
// is what follows those digits, and ok is false if they are not validly grouped.
func appendIntegerPart(out []byte, unsigned string, decimalMark byte) (result []byte, rest string, ok bool) {
	group, rest := cutDigits(unsigned)
	if group == "" {
		// JSON requires the zero that .5 omits.
		return append(out, '0'), rest, rest != "" && rest[0] == decimalMark
	}
	out = append(out, group...)
	next, size := utf8.DecodeRuneInString(rest)
	if next == rune(decimalMark) || !strings.ContainsRune(thousandsSeparators, next) {
		return out, rest, isPlainInteger(group)
	}
	if len(group) > 3 || group[0] == '0' || isIPv4Address(unsigned) {
		return out, rest, false
	}
	separator := rest[:size]
	for strings.HasPrefix(rest, separator) {
		group, rest = cutDigits(rest[size:])
		// Indian grouping has two digits in every group but the last, as in 1,23,456.
		isIndianGroup := len(group) == 2 && separator == "," && strings.HasPrefix(rest, separator)
		if len(group) != 3 && !isIndianGroup {
			return out, rest, false
		}
		out = append(out, group...)
	}
	return out, rest, true
}

// isIPv4Address reports whether cell is an address such as 192.168.100.200, which would otherwise be read as a number
// with thousands separators.
func isIPv4Address(cell string) bool {
	if strings.Count(cell, ".") != 3 {
		return false
	}
	_, err := netip.ParseAddr(cell)
	return err == nil
}

// isExponent reports whether suffix is the exponent of a number such as 1.5e3 or 1e-05. It requires a sign or a
// preceding fraction, so that a code such as 12E45 is not a number.
func isExponent(suffix string, followsFraction bool) bool {
	if len(suffix) < 2 || (suffix[0] != 'e' && suffix[0] != 'E') {
		return false
	}
	power := suffix[1:]
	isSigned := power[0] == '+' || power[0] == '-'
	if isSigned {
		power = power[1:]
	}
	digits, rest := cutDigits(power)
	return (isSigned || followsFraction) && digits != "" && len(digits) <= 3 && rest == ""
}

// cutDigits splits s after its leading ASCII digits.
func cutDigits(s string) (digits, rest string) {
	end := 0
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return s[:end], s[end:]
}

// parseDigits returns the value of digits, which must be ASCII digits and few enough for an int.
func parseDigits(digits string) int {
	value := 0
	for _, digit := range []byte(digits) {
		value = value*10 + int(digit-'0')
	}
	return value
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isASCIILetter(c byte) bool { return ('a' <= c && c <= 'z') || ('A' <= c && c <= 'Z') }
