package controllers

import (
	"context"
	"fmt"
)

// claimStores records the namespace's UID as the owner of the database and of the topic. If either has another owner
// and spec.adopt is false, it changes neither, stops the workers and returns a stalled error, one that only the user
// can resolve. It also validates both of the Project's topics before it records an owner.
func (p *projectScope) claimStores(ctx context.Context) error {
	stores := p.stores
	databaseOwner, err := stores.db.GetOwnerUID(ctx)
	if err != nil {
		return wrapClickHouseError(err)
	}
	topicOwner, err := stores.topic.GetOwnerUID(ctx)
	if err != nil {
		return p.wrapKafkaError(err)
	}
	if stores.isForeignOwner(databaseOwner) && !p.settings.Adopt {
		return p.stopOnOwnerConflict(ctx, "database "+p.settings.Database(), databaseOwner)
	}
	if stores.isForeignOwner(topicOwner) && !p.settings.Adopt {
		return p.stopOnOwnerConflict(ctx, "the topic", topicOwner)
	}

	if err := stores.topic.CheckTopic(ctx); err != nil {
		return p.wrapKafkaError(err)
	}
	if err := stores.topic.RemovalTopic().CheckExists(ctx); err != nil {
		return p.wrapKafkaError(err)
	}
	if databaseOwner != stores.namespaceUID {
		if err := stores.db.SetOwnerUID(ctx, stores.namespaceUID); err != nil {
			return wrapClickHouseError(err)
		}
	}
	if topicOwner != stores.namespaceUID {
		if err := stores.topic.SetOwnerUID(ctx, stores.namespaceUID); err != nil {
			return p.wrapKafkaError(err)
		}
	}
	return nil
}

// stopOnOwnerConflict deletes all workers and build Jobs, because the database or topic that storeName describes
// belongs to the namespace whose UID is ownerUID. It clears status.workers and status.stages, and returns the stalled
// error that reports the conflict.
func (p *projectScope) stopOnOwnerConflict(ctx context.Context, storeName, ownerUID string) error {
	if err := p.deleteWorkersAndJobs(ctx); err != nil {
		return err
	}
	p.object.Status.Workers = nil
	p.object.Status.Stages = nil
	p.stageMonitors.Delete(p.object.Namespace)
	return newStalledError("ForeignStore", fmt.Errorf(
		"%s belongs to another namespace or cluster (UID %s); "+
			"name another in clickhouse.database and kafka.topicPrefix, or set adopt: true to take it over",
		storeName, ownerUID))
}
