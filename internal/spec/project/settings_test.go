package project

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// Resolve derives the database name, and parses the durations, the time zone and the build schedule.
func TestResolve_ValidSpec(t *testing.T) {
	settings, err := Resolve("my-shop", v1alpha1.ProjectSpec{
		TimeZone:            "Asia/Tokyo",
		DeduplicationWindow: "48h",
		Retention:           "400d",
		Kafka:               v1alpha1.Kafka{Brokers: []string{"kafka:9092"}, Retention: "7d"},
		Builds:              v1alpha1.Builds{At: "02:30"},
	})
	assert.NoError(t, err)
	assert.Equal(t, "database", settings.Database(), "footfall_my_shop")
	assert.Equal(t, "Kafka retention", settings.KafkaRetention, 7*24*time.Hour)
	assert.Equal(t, "deduplication period", settings.DeduplicationPeriod, 48*time.Hour)
	assert.Equal(t, "retention days", settings.RetentionDays, 400)
	assert.Equal(t, "zone", settings.Zone.String(), "Asia/Tokyo")
	assert.Equal(t, "schedule", settings.Schedule, Schedule{Hour: 2, Minute: 30, Zone: settings.Zone})
}

func TestResolve_ReportsEveryInvalidField(t *testing.T) {
	_, err := Resolve("shop", v1alpha1.ProjectSpec{
		TimeZone:            "Local",
		DeduplicationWindow: "0h",
		Kafka:               v1alpha1.Kafka{Brokers: []string{"kafka", "kafka:9092", ":9092"}, Retention: "soon"},
		ClickHouse:          v1alpha1.ClickHouse{Addresses: []string{"clickhouse:90000"}},
		Builds:              v1alpha1.Builds{At: "25:00"},
		Ingest: v1alpha1.Ingest{
			TrustedProxies: []string{"10.0.0.1"},
			Places:         &v1alpha1.GeoIPDatabase{URL: "https://geo.example/city?license_key=k"},
		},
	})
	var fieldPaths []string
	for line := range strings.Lines(fmt.Sprint(err)) {
		fieldPath, _, _ := strings.Cut(line, ":")
		fieldPaths = append(fieldPaths, fieldPath)
	}
	assert.DeepEqual(t, "invalid fields", fieldPaths, []string{
		"spec.timeZone", "spec.kafka.retention", "spec.deduplicationWindow", "spec.builds.at",
		"spec.kafka.brokers[0]", "spec.kafka.brokers[2]", "spec.clickhouse.addresses[0]",
		"spec.ingest.trustedProxies", "spec.ingest.places.url",
	})
}
