package api

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"footfall.dev/footfall/internal/query/profile"
)

// loadReplicaBuilds returns the builds whose tags s.profileReplica, the in-memory copy of people's profiles, must hold.
// The result also has the current version of the deletion log.
func (s *server) loadReplicaBuilds(ctx context.Context) (profile.BuildSet, error) {
	snapshot, err := s.loadSnapshot(ctx, s.catalog.RecentIndex)
	if err != nil {
		return profile.BuildSet{}, err
	}
	builds := snapshot.newBuildSet()
	builds.DeletionVersion = s.catalog.DeletionVersion()
	return builds, nil
}

// registerReplicaMetrics registers the gauges that describe replica.
func registerReplicaMetrics(registerer prometheus.Registerer, replica *profile.Replica) {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "footfall_profiles_copy_bytes",
		Help: "Memory used by the in-memory replica of the profiles, or 0 while there is none.",
	}, func() float64 { return float64(replica.Bytes()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "footfall_profiles_copy_overflow",
		Help: "1 if the profiles did not fit in the in-memory replica, so that lookups read ClickHouse; otherwise 0.",
	}, func() float64 {
		if replica.HasOverflowed() {
			return 1
		}
		return 0
	})
}
