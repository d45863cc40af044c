package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// listStoreSecretRefs returns the references to the credentials of both Kafka and ClickHouse.
func (p *projectScope) listStoreSecretRefs() project.SecretRefs {
	refs := p.settings.ListKafkaSecretRefs()
	maps.Copy(refs, p.settings.ListClickHouseSecretRefs())
	return refs
}

// connectStores sets p.stores, the clients of the Kafka topic and the ClickHouse database. It reuses the pooled stores
// if they were prepared with the current settings and credentials, and otherwise opens and prepares new ones. It
// precedes applyWorkers, so new credentials reach the workers only after they have been verified.
func (p *projectScope) connectStores(ctx context.Context) error {
	name := client.ObjectKeyFromObject(p.object)
	configDigest := digest.HashJSON(p.object.UID, p.settings.Kafka, p.settings.ClickHouse, p.secrets)
	if pooled := p.storePool.get(name); pooled != nil && pooled.configDigest == configDigest {
		p.stores = pooled
		// The status update of the reconcile that prepared them may have failed.
		p.object.Status.StoresReached = true
		return nil
	}

	stores, err := p.openStores(ctx)
	if err != nil {
		return err
	}
	p.storePool.replace(name, stores)
	p.stores = stores
	if err := p.prepareStores(ctx); err != nil {
		return err
	}
	stores.configDigest = configDigest
	stores.isShared.Store(true)
	return nil
}

// openStores creates the clients of the Project's topic and database. The caller must close them.
func (p *projectScope) openStores(ctx context.Context) (*projectStores, error) {
	kafkaConfig, kafkaErr := p.settings.KafkaConfig(p.secrets.getValue)
	dbConfig, dbErr := p.settings.ClickHouseConfig(p.secrets.getValue)
	if err := errors.Join(kafkaErr, dbErr); err != nil {
		return nil, newInvalidCredentialsError(err)
	}
	var namespace corev1.Namespace
	if err := p.apiReader.Get(ctx, client.ObjectKey{Name: p.object.Namespace}, &namespace); err != nil {
		return nil, fmt.Errorf("getting namespace %s: %w", p.object.Namespace, err)
	}
	db, err := clickhouse.Open(dbConfig)
	if err != nil {
		return nil, err
	}
	return &projectStores{
		topic:        kafka.NewClient(kafkaConfig),
		db:           db,
		dbConfig:     dbConfig,
		namespaceUID: string(namespace.UID),
	}, nil
}

// prepareStores creates the database and the topics if they are missing, records this namespace as their owner, checks
// the permission to write to Kafka, configures the topic, and migrates the schema. It first adds the finalizer that
// deletionPolicy Delete needs. Every step is idempotent. If the database cannot be created, it still applies the ingest
// worker and reports the lag before it returns the error.
func (p *projectScope) prepareStores(ctx context.Context) error {
	if err := p.recordStoresReached(ctx); err != nil {
		return err
	}
	if err := clickhouse.CreateDatabase(ctx, p.stores.dbConfig); err != nil {
		ingestErr := p.reconcileIngestOnly(ctx)
		return cmp.Or(ingestErr, wrapClickHouseError(err))
	}
	if err := p.ensureTopics(ctx); err != nil {
		return p.wrapKafkaError(err)
	}
	if err := p.claimStores(ctx); err != nil {
		return err
	}
	if err := p.stores.topic.CheckWritePermission(ctx); err != nil {
		return p.wrapKafkaError(err)
	}
	if err := p.stores.topic.RemovalTopic().CheckWritePermission(ctx); err != nil {
		return p.wrapKafkaError(err)
	}
	if p.settings.ManagesTopics() {
		if err := p.stores.topic.SetRetention(ctx, p.settings.KafkaRetention); err != nil {
			return p.wrapKafkaError(err)
		}
	}
	return p.migrateSchema(ctx)
}

// ensureTopics creates the event topic and the removal topic, which is the journal of erasures and import undos. If the
// operator does not manage topics, it only checks that they exist.
func (p *projectScope) ensureTopics(ctx context.Context) error {
	removalTopic := p.stores.topic.RemovalTopic()
	if !p.settings.ManagesTopics() {
		if err := p.stores.topic.CheckTopicExists(ctx); err != nil {
			return err
		}
		return removalTopic.CheckExists(ctx)
	}
	replicationFactor := int(p.settings.Kafka.ReplicationFactor)
	if err := p.stores.topic.CreateTopic(ctx, replicationFactor, p.settings.KafkaRetention); err != nil {
		return err
	}
	return removalTopic.Create(ctx, replicationFactor)
}

// reconcileIngestOnly does the part of a reconcile that needs no database, while ClickHouse is unavailable or a
// migration is pending. It applies the ingest worker, so that ingest receives rotated Kafka credentials, and reports
// the lag. It does nothing unless the current spec is already in the Project's ConfigMap and this namespace owns the
// topic.
func (p *projectScope) reconcileIngestOnly(ctx context.Context) error {
	published, err := p.readPublishedKind(ctx, p.object.Namespace, v1alpha1.KindProject)
	if err != nil {
		return err
	}
	if len(published.Projects) == 0 || !isEqualJSON(published.Projects[0].Spec, p.object.Spec) {
		return nil
	}
	topicOwner, err := p.stores.topic.GetOwnerUID(ctx)
	if err != nil {
		return p.wrapKafkaError(err)
	}
	// status.workers is nil after stopOnOwnerConflict, whose cause may be the database instead of the topic.
	if topicOwner != p.stores.namespaceUID || p.object.Status.Workers == nil {
		return nil
	}
	if _, err := p.applyWorker(ctx, p.newIngestWorkload()); err != nil {
		return err
	}
	return p.reportLag(ctx)
}

// monitorStores checks that the stores are still reachable and owned by this namespace, creates the schema on any new
// ClickHouse shard, and reports the workers' lag. It then sets p.isDatabaseUsable. If the first check fails, it makes
// the next reconcile reconnect.
func (p *projectScope) monitorStores(ctx context.Context) error {
	if err := p.claimStores(ctx); err != nil {
		// The next reconcile reconnects, and prepares the stores again.
		p.stores.configDigest = ""
		return err
	}
	if p.settings.ClickHouse.Cluster != "" {
		if err := p.stores.db.EnsureShardSchema(ctx); err != nil {
			lagErr := p.reportLag(ctx)
			return cmp.Or(lagErr, wrapClickHouseError(err))
		}
	}
	if err := p.reportLag(ctx); err != nil {
		return err
	}
	p.isDatabaseUsable = true
	p.reportRulesLag(ctx)
	return nil
}
