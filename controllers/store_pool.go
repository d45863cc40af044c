package controllers

import (
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/realtime/evaluate"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// projectStores holds the connections to a Project's Kafka topic and ClickHouse database, and the query caches that
// are valid for that database.
type projectStores struct {
	topic    *kafka.Client
	db       *clickhouse.DB
	dbConfig clickhouse.Config
	// namespaceUID is the UID of the Project's namespace, which both stores record as their owner.
	namespaceUID string
	// configDigest is a hash of the settings and credentials with which the stores were prepared. It is empty if they
	// must be prepared again. Only the Project controller uses it.
	configDigest string
	// isShared is true while other controllers may use the stores: this namespace owns them, and the schema is current.
	isShared atomic.Bool

	trafficCounter trafficCounter
	// matchCounts caches the match counts of each CEPRule.
	matchCounts batchLoader[evaluate.RulePeriod, firing.Stats]
	// liveProgress caches the rules worker's progress on each tag or segment that it processes between builds.
	liveProgress batchLoader[buildstore.Result, live.Progress]
	// unknownNames caches the results of nameChecker for each CEPRule, and for each live tag or segment.
	unknownNames batchLoader[[]expr.DataName, namecheck.UnknownNames]
	nameChecker  namecheck.Checker
}

// isForeignOwner reports whether ownerUID, read from a store, belongs to another namespace. An unclaimed store has an
// empty ownerUID.
func (s *projectStores) isForeignOwner(ownerUID string) bool {
	return ownerUID != "" && ownerUID != s.namespaceUID
}

func (s *projectStores) close() {
	s.topic.Close()
	s.db.Close()
}

// storePool keeps each Project's connections open between reconciles. The zero value is ready to use.
type storePool struct {
	// byProject maps the types.NamespacedName of a Project to its *projectStores.
	byProject sync.Map
}

// get returns the stores of the named Project, even if they are not yet prepared (created, claimed and migrated), or
// nil if it has none.
func (p *storePool) get(name types.NamespacedName) *projectStores {
	value, _ := p.byProject.Load(name)
	stores, _ := value.(*projectStores)
	return stores
}

// getPrepared returns the stores of parent, or nil if the controllers of other kinds must not use them yet.
func (p *storePool) getPrepared(parent *v1alpha1.Project) *projectStores {
	stores := p.get(client.ObjectKeyFromObject(parent))
	if stores == nil || !stores.isShared.Load() {
		return nil
	}
	return stores
}

// replace closes the previous stores of the named Project, if any, and keeps stores instead.
func (p *storePool) replace(name types.NamespacedName, stores *projectStores) {
	p.remove(name)
	p.byProject.Store(name, stores)
}

// remove closes and removes the stores of the named Project. It reports whether there were any.
func (p *storePool) remove(name types.NamespacedName) bool {
	value, ok := p.byProject.LoadAndDelete(name)
	if ok {
		value.(*projectStores).close()
	}
	return ok
}

// stopSharing hides the stores of the named Project from getPrepared. It returns them, or nil if there are none.
func (p *storePool) stopSharing(name types.NamespacedName) *projectStores {
	stores := p.get(name)
	if stores != nil {
		stores.isShared.Store(false)
	}
	return stores
}
