package fileimport

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"footfall.dev/footfall/internal/fileimport/tabular"
)

// EventFileOptions say which columns of an EventFile hold which event fields (see columnRole), and override the formats
// that would be inferred.
type EventFileOptions struct {
	// UserIDColumn and TimeColumn name the columns of user ids and of event times. Both are required.
	UserIDColumn, TimeColumn string
	// EventColumn names the column of event names. EventName is one name for every event. Exactly one must be set.
	EventColumn, EventName string
	// MessageIDColumn names a column of unique ids. If it is empty, a row's id is the import id and its line number.
	MessageIDColumn string
	// Columns names the columns of a file that has no header.
	Columns []string
	// TimeZone applies to times that have no UTC offset. Nil means UTC.
	TimeZone *time.Location
	// KnownProperties are the property names that the Project's events already have. A column whose name differs from
	// one of them only by case is renamed to it.
	KnownProperties []string

	// DateOrder is dmy, mdy or ymd.
	DateOrder string
	// DecimalMark is point or comma.
	DecimalMark string
	// Delimiter is one character, or tab.
	Delimiter string
	// TimeUnit is the unit of numeric times: s, ms, us, ns or excel.
	TimeUnit string
	// Encoding is the WHATWG name of the encoding of a file that is not UTF-8.
	Encoding string
}

// AddFlags binds a flag to every option except TimeZone and KnownProperties, which come from the Project.
func (o *EventFileOptions) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.UserIDColumn, "user-id", "", "`column` of user ids")
	flags.StringVar(&o.TimeColumn, "time", "",
		"`column` of event times; a time without a UTC offset is in the Project's time zone")
	flags.StringVar(&o.EventColumn, "event", "", "`column` of event names")
	flags.StringVar(&o.EventName, "event-name", "", "event `name` for every row, instead of --event")
	flags.StringVar(&o.MessageIDColumn, "message-id", "",
		"`column` of unique message ids (default: the file's digest and the row's line number)")
	flags.StringSliceVar(&o.Columns, "columns", nil, "comma-separated column `names`, for a file without a header")
	flags.StringVar(&o.DateOrder, "date-order", "",
		"field `order` of dates such as 01/02/2024: dmy, mdy or ymd (default: inferred)")
	flags.StringVar(&o.DecimalMark, "decimal", "", "decimal `mark`: point or comma (default: inferred)")
	flags.StringVar(&o.Delimiter, "delimiter", "", "`character` between cells, or tab (default: inferred)")
	flags.StringVar(&o.TimeUnit, "time-unit", "",
		"`unit` of numeric times: s, ms, us, ns or excel (default: Unix time, with the unit inferred from its length)")
	flags.StringVar(&o.Encoding, "encoding", "",
		"`name` of the file's encoding, such as windows-1252 (default: from the byte-order mark, else UTF-8)")
}

// validate checks the options that do not depend on the file's content. Its errors name the flags of AddFlags.
func (o *EventFileOptions) validate() error {
	switch {
	case o.UserIDColumn == "":
		return errors.New("--user-id is required: name the column of user ids")
	case o.TimeColumn == "":
		return errors.New("--time is required: name the column of times")
	case (o.EventColumn == "") == (strings.TrimSpace(o.EventName) == ""):
		return errors.New("pass either --event, the column of event names, or --event-name, one name for every row")
	}
	return errors.Join(
		checkEnumFlag("--date-order", o.DateOrder, dateOrderNames[:]...),
		checkEnumFlag("--decimal", o.DecimalMark, "point", "comma", ".", ","),
		checkEnumFlag("--time-unit", o.TimeUnit, "s", "ms", "us", "ns", "excel"),
	)
}

// checkEnumFlag returns an error unless value is empty or one of allowed.
func checkEnumFlag(flag, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %q must be one of %q", flag, value, allowed)
}

// columnRole is an event field that is read from a column. A column without a role becomes a property.
type columnRole int

const (
	userIDRole columnRole = iota
	timeRole
	eventNameRole
	messageIDRole
	roleCount
)

// roleFlags holds the flag that names the column of each role.
var roleFlags = [roleCount]string{"--user-id", "--time", "--event", "--message-id"}

// listRoleColumnNames returns the name of each role's column, which is empty if the role has none.
func (o *EventFileOptions) listRoleColumnNames() [roleCount]string {
	return [roleCount]string{o.UserIDColumn, o.TimeColumn, o.EventColumn, o.MessageIDColumn}
}

// findRoleIndexes returns the index in columns of each role's column, or -1 for a role that has none.
func (o *EventFileOptions) findRoleIndexes(columns []string) ([roleCount]int, error) {
	var indexes [roleCount]int
	for role, name := range o.listRoleColumnNames() {
		if name == "" {
			indexes[role] = -1
			continue
		}
		index, err := tabular.FindColumnIndex(columns, name)
		if err != nil {
			return indexes, fmt.Errorf("%s: %w", roleFlags[role], err)
		}
		indexes[role] = index
	}
	return indexes, nil
}

// normalizePropertyCase returns the entry of KnownProperties that equals name, preferring an exact match to one that
// ignores case. It returns name if there is none.
func (o *EventFileOptions) normalizePropertyCase(name string) string {
	index := slices.IndexFunc(o.KnownProperties, func(known string) bool { return strings.EqualFold(known, name) })
	if index < 0 || slices.Contains(o.KnownProperties, name) {
		return name
	}
	return o.KnownProperties[index]
}
