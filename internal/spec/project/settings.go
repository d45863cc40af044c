// Package project validates a Project's spec and resolves it to Settings: parsed values, connection configurations,
// Secret references and Pod resources. The operator and every worker resolve the same spec, so they agree on all of
// these without further coordination.
package project

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The container image has no time zone files.

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/egress"
	"footfall.dev/footfall/internal/base/timespan"
)

// Settings is a valid Project spec together with the values parsed from it.
type Settings struct {
	v1alpha1.ProjectSpec
	Namespace string
	// Zone is the parsed spec.timeZone.
	Zone *time.Location
	// KafkaRetention is how long the topic keeps a record.
	KafkaRetention time.Duration
	// DeduplicationPeriod is how long after an event a duplicate of it is dropped.
	DeduplicationPeriod time.Duration
	// Schedule is the time of the daily build.
	Schedule Schedule
	// RetentionDays is the number of days in spec.retention, or 0 to keep all events.
	RetentionDays uint32
}

// Resolve validates what the CRD's schema cannot, and parses spec, which must already have the CRD's defaults. The
// error joins one error for each invalid field, in the form "spec.field: message".
func Resolve(namespace string, spec v1alpha1.ProjectSpec) (*Settings, error) {
	var errs []error
	parseDuration := func(fieldPath, value string) time.Duration {
		parsed, err := timespan.Parse(value)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", fieldPath, err))
		}
		return parsed.Duration()
	}

	zone, err := time.LoadLocation(spec.TimeZone)
	if err != nil || zone == time.Local {
		errs = append(errs,
			fmt.Errorf("spec.timeZone: %q is not an IANA time zone, such as Europe/London", spec.TimeZone))
	}
	kafkaRetention := parseDuration("spec.kafka.retention", string(spec.Kafka.Retention))
	deduplicationPeriod := parseDuration("spec.deduplicationWindow", string(spec.DeduplicationWindow))
	var retention time.Duration
	if spec.Retention != "" {
		retention = parseDuration("spec.retention", string(spec.Retention))
	}
	buildTime, err := time.Parse("15:04", spec.Builds.At)
	if err != nil {
		errs = append(errs, fmt.Errorf("spec.builds.at: %q is not a time of day, such as 02:00", spec.Builds.At))
	}
	errs = append(errs, checkAddresses("spec.kafka.brokers", spec.Kafka.Brokers, "kafka.data:9092")...)
	errs = append(errs,
		checkAddresses("spec.clickhouse.addresses", spec.ClickHouse.Addresses, "clickhouse.data:9000")...)
	errs = append(errs, checkIngest(spec.Ingest)...)
	errs = append(errs, checkPodSettings(&spec)...)
	if _, err := egress.NewPolicy(spec.Dispatch.AllowPrivate); err != nil {
		errs = append(errs, fmt.Errorf("spec.dispatch.allowPrivate: %w", err))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}

	return &Settings{
		ProjectSpec:         spec,
		Namespace:           namespace,
		Zone:                zone,
		KafkaRetention:      kafkaRetention,
		DeduplicationPeriod: deduplicationPeriod,
		Schedule:            Schedule{Hour: buildTime.Hour(), Minute: buildTime.Minute(), Zone: zone},
		RetentionDays:       uint32(retention.Hours() / 24),
	}, nil
}

// checkAddresses returns an error for each address that fails CheckAddress. fieldPath is the path of the list in the
// spec.
func checkAddresses(fieldPath string, addresses []string, example string) []error {
	var errs []error
	for i, address := range addresses {
		if err := CheckAddress(address, example); err != nil {
			errs = append(errs, fmt.Errorf("%s[%d]: %w", fieldPath, i, err))
		}
	}
	return errs
}

// CheckAddress returns an error, which shows example, unless address has the form host:port.
func CheckAddress(address, example string) error {
	host, port, splitErr := net.SplitHostPort(address)
	_, portErr := strconv.ParseUint(port, 10, 16)
	if splitErr != nil || portErr != nil || host == "" {
		return fmt.Errorf("%q is not a host and a port, such as %s", address, example)
	}
	return nil
}

// Database returns the name of the ClickHouse database: spec.clickhouse.database, or one derived from the namespace.
func (s *Settings) Database() string {
	return cmp.Or(s.ClickHouse.Database, "footfall_"+strings.ReplaceAll(s.Namespace, "-", "_"))
}

// ManagesTopics reports whether the operator may create, configure and delete the topic.
func (s *Settings) ManagesTopics() bool {
	return s.Kafka.ManageTopics == nil || *s.Kafka.ManageTopics
}
