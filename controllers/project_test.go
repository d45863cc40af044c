//go:build integration

package controllers

import (
	"net"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
)

// TestProject_Lifecycle follows one Project from creation to deletion. Its subtests run in order.
func TestProject_Lifecycle(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	tag := f.newTag("tier")
	crm := f.newDestination()

	f.run("deploys the workers and becomes Ready with them", func(t *testing.T) {
		f.create(shop)
		f.reconcile(shop)
		f.assertReadiness(shop, "Reconciling/WorkersNotReady", "footfall-ingest has no ready Pod")
		f.syncDeploymentStatuses()
		f.reconcile(shop)
		f.assertReadiness(shop, "Ready")
		assert.Equal(t, "database", shop.Status.Database, f.dbConfig.Database)
		assert.DeepEqual(t, "workers", shop.Status.Workers,
			map[string]string{"ingest": "1/1", "window": "1/1", "api": "1/1"})
		assert.NoError(t, openRemovalTopic(t, f).CheckExists(t.Context()))
	})

	f.run("deploys on-demand workers only while they are needed", func(t *testing.T) {
		rule := f.newRule("crm")
		crm.Spec.Audience = "traits.unsubscibed != true"
		f.create(crm, rule)
		f.reconcile(crm, rule, shop)
		f.syncDeploymentStatuses()
		f.reconcile(shop, crm, rule)
		f.assertReadiness(crm, "Ready", "delivering", `warning: nobody has the trait "unsubscibed"`)
		f.assertReadiness(rule, "Ready", "running; see status.warnings")
		assert.DeepEqual(t, "warnings of a rule whose event has never been seen", rule.Status.Warnings,
			[]v1alpha1.Warning{{Reason: v1alpha1.ReasonUnknownEvent, Message: `no event is named "Cart Viewed"`}})

		// The test cluster has no garbage collector to delete the rule's ConfigMap.
		assert.NoError(t, f.client.Delete(t.Context(), rule))
		assert.NoError(t,
			f.client.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: f.newObjectMeta("footfall-ceprule-cart")}))
		f.reconcile(shop)
		assert.DeepEqual(t, "replicas", f.listReplicas(),
			map[string]int32{"ingest": 1, "window": 1, "api": 1, "dispatch": 1})
	})

	f.run("writes nothing when nothing changed", func(t *testing.T) {
		f.create(tag)
		f.reconcile(tag, shop, tag, crm)
		f.writes = nil
		f.clock.Step(time.Minute)
		f.reconcile(shop, tag, crm)
		assert.DeepEqual(t, "writes of a repeated reconcile", f.writes, nil)
		f.restartOperator("footfall:v1")
		f.reconcile(shop, tag, crm)
		assert.DeepEqual(t, "writes after a restart", f.writes, nil)
	})

	f.run("recreates a failed Job after jobRetryDelay", func(t *testing.T) {
		f.assertReadiness(tag, "Reconciling/Building")
		failedJob := f.getOnlyJob()
		assert.Contains(t, failedJob.Name, "footfall-build-2026-06-01-")
		now := metav1.NewTime(f.clock.Now())
		failedJob.Status.StartTime = &now
		failedJob.Status.Conditions = []batchv1.JobCondition{
			{Type: batchv1.JobFailureTarget, Status: corev1.ConditionTrue, LastTransitionTime: now},
			{Type: batchv1.JobFailed, Status: corev1.ConditionTrue, LastTransitionTime: now},
		}
		assert.NoError(t, f.client.Status().Update(t.Context(), failedJob))

		f.clock.Step(jobRetryDelay - time.Second)
		f.reconcile(shop, shop, tag)
		f.assertReadiness(tag, "Reconciling/JobFailed", "job/"+failedJob.Name)
		assert.Equal(t, "Job before the delay", f.getOnlyJob().UID, failedJob.UID)

		f.clock.Step(time.Second)
		f.reconcile(shop, shop)
		assert.Equal(t, "Job is running after the delay", isJobRunning(*f.getOnlyJob()), true)
	})

	f.run("keeps the replica count when an autoscaler takes over", func(t *testing.T) {
		f.update(shop, func() { shop.Spec.API.Replicas = new(int32(3)) })
		f.reconcile(shop)
		f.update(shop, func() {
			shop.Spec.API = v1alpha1.Worker{Autoscaling: &v1alpha1.Autoscaling{MaxReplicas: 5}}
		})
		f.reconcile(shop)
		assert.Equal(t, "api replicas", f.listReplicas()[roleAPI], 3)
	})

	f.run("stalls a second Project", func(*testing.T) {
		second := f.newProject()
		second.Name = "second"
		f.create(second)
		f.reconcile(second)
		f.assertReadiness(second, "Stalled/SecondProject", `"shop"`)
	})

	f.run("stops its workers while another namespace owns the database", func(t *testing.T) {
		assert.NoError(t, f.openDB().SetOwnerUID(t.Context(), "other-uid"))
		f.reconcile(shop)
		f.assertReadiness(shop, "Stalled/ForeignStore", "other-uid")
		assert.Equal(t, "Deployments", len(f.listDeployments()), 0)
		assert.Equal(t, "Jobs", len(f.listJobs()), 0)

		f.update(shop, func() { shop.Spec.Adopt = true })
		f.reconcile(shop)
		f.assertReadiness(shop, "Reconciling/WorkersNotReady")
	})

	f.run("drops its database with deletionPolicy Delete", func(t *testing.T) {
		f.update(shop, func() { shop.Spec.DeletionPolicy = v1alpha1.Delete })
		f.reconcile(shop)
		assert.NoError(t, f.client.Delete(t.Context(), shop))
		f.reconcile(shop)
		assert.Contains(t, f.client.Get(t.Context(), f.projectKey(), shop), "not found")
		ownerUID, err := clickhouse.LookupOwnerUID(t.Context(), f.dbConfig)
		assert.NoError(t, err)
		assert.Equal(t, "owner of the dropped database", ownerUID, "")
		assert.Contains(t, openRemovalTopic(t, f).CheckExists(t.Context()), "waiting for the topic")
	})
}

// reconcileUnreachable reconciles the Project object, and asserts that it fails to reach the store storeName.
func (f *fixture) reconcileUnreachable(object *v1alpha1.Project, storeName string) {
	f.t.Helper()
	_, err := f.getReconciler(object).Reconcile(f.t.Context(), reconcile.Request{NamespacedName: f.projectKey()})
	assert.Contains(f.t, err, storeName)
}

// hasDatabase reports whether the fixture's database exists. It connects to no database, because the test server aborts
// on a connection to a missing one.
func (f *fixture) hasDatabase() bool {
	f.t.Helper()
	config := f.dbConfig
	config.Database = ""
	config.Cluster = ""
	server, err := clickhouse.Open(config)
	assert.NoError(f.t, err)
	defer server.Close()
	var exists bool
	q := server.NewQuery()
	statement := "SELECT toBool(count()) FROM system.databases WHERE name = " + q.Bind(f.dbConfig.Database)
	assert.NoError(f.t, q.ScanRow(f.t.Context(), statement, &exists))
	return exists
}

// startResettingServer returns the address of a loopback server that closes every connection.
func startResettingServer(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			_ = connection.Close()
		}
	}()
	return listener.Addr().String()
}

func TestProjectDeletion_DoesNotWaitForStoresThatWereNeverReached(t *testing.T) {
	t.Parallel()
	for storeName, setAddresses := range map[string]func(*v1alpha1.ProjectSpec, []string){
		"ClickHouse": func(spec *v1alpha1.ProjectSpec, addresses []string) { spec.ClickHouse.Addresses = addresses },
		"Kafka":      func(spec *v1alpha1.ProjectSpec, addresses []string) { spec.Kafka.Brokers = addresses },
	} {
		t.Run(storeName, func(t *testing.T) {
			f := newFixture(t)
			shop := f.newProject()
			shop.Spec.DeletionPolicy = v1alpha1.Delete
			setAddresses(&shop.Spec, []string{startResettingServer(t)})
			f.create(shop)
			f.reconcileUnreachable(shop, storeName)
			f.reconcileUnreachable(shop, storeName)
			assert.Equal(t, "database exists", f.hasDatabase(), false)

			assert.NoError(t, f.client.Delete(t.Context(), shop))
			f.reconcile(shop)
			assert.Contains(t, f.client.Get(t.Context(), f.projectKey(), shop), "not found")
		})
	}
}

// The previous release adds the finalizer before it connects to either store.
func TestProjectDeletion_DoesNotWaitWithFinalizerOfPreviousRelease(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	shop.Finalizers = []string{dropDataFinalizer}
	shop.Spec.DeletionPolicy = v1alpha1.Delete
	shop.Spec.ClickHouse.Addresses = []string{startResettingServer(t)}
	f.create(shop)
	f.reconcileUnreachable(shop, "ClickHouse")

	assert.NoError(t, f.client.Delete(t.Context(), shop))
	f.reconcile(shop)
	assert.Contains(t, f.client.Get(t.Context(), f.projectKey(), shop), "not found")
}

// The finalizer must exist before the database does, and must outlast an outage and the loss of the Project's status.
func TestProjectDeletion_WaitsForStoresThatWereReached(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	shop.Spec.DeletionPolicy = v1alpha1.Delete
	f.create(shop)
	f.afterWrite = func() {
		f.afterWrite = nil
		f.refresh(shop)
		assert.DeepEqual(t, "finalizers after the first write", shop.Finalizers, []string{dropDataFinalizer})
		assert.Equal(t, "database exists", f.hasDatabase(), false)
	}
	f.reconcile(shop)

	f.update(shop, func() { shop.Spec.ClickHouse.Addresses = []string{startResettingServer(t)} })
	shop.Status = v1alpha1.ProjectStatus{}
	assert.NoError(t, f.client.Status().Update(t.Context(), shop))
	f.reconcileUnreachable(shop, "ClickHouse")
	assert.NoError(t, f.client.Delete(t.Context(), shop))
	f.reconcile(shop)
	f.assertReadiness(shop, "Reconciling/Deleting")

	f.update(shop, func() { shop.Spec.ClickHouse.Addresses = f.dbConfig.Addresses })
	f.reconcile(shop)
	assert.Contains(t, f.client.Get(t.Context(), f.projectKey(), shop), "not found")
	assert.Equal(t, "database exists", f.hasDatabase(), false)
}

// openRemovalTopic returns the fixture's removal topic, the journal of erasures and import undos, with no cached
// metadata.
func openRemovalTopic(t *testing.T, f *fixture) kafka.RemovalTopic {
	prefix := "footfall." + f.projectKey().Namespace
	kafkaClient := kafka.NewClient(kafka.Config{Brokers: []string{f.broker}, Prefix: prefix})
	t.Cleanup(kafkaClient.Close)
	return kafkaClient.RemovalTopic()
}

// A Project with manageTopics: false that predates the removal topic has only its event topic. It must wait, and its
// status must say which topic to create.
func TestProject_WaitsForUnmanagedRemovalTopic(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	shop.Spec.Kafka.ManageTopics = new(false)
	f.create(shop)
	f.reconcile(shop)
	f.assertReadiness(shop, "Reconciling/MissingTopic", ".removals with 1 partition and cleanup.policy=compact")
}

// TestProject_InvalidOrMissingInputs checks the condition that a Project reports for a missing Secret, a missing key,
// an unusable credential and an invalid spec, and that no worker is deployed.
func TestProject_InvalidOrMissingInputs(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	shop.Spec.Kafka.SASL = &v1alpha1.SASL{
		Mechanism:         "PLAIN",
		Username:          "shop",
		PasswordSecretRef: v1alpha1.SecretKeyRef{Name: "kafka", Key: "pasword"},
	}
	f.create(shop)
	f.reconcile(shop)
	f.assertReadiness(shop, "Reconciling/MissingSecret", `there is no Secret named "kafka"`)

	f.create(&corev1.Secret{ObjectMeta: f.newObjectMeta("kafka"), StringData: map[string]string{"password": "a\x00b"}})
	f.reconcile(shop)
	f.assertReadiness(shop, "Reconciling/MissingSecret", `did you mean "password"?`)

	f.update(shop, func() { shop.Spec.Kafka.SASL.PasswordSecretRef.Key = "password" })
	f.reconcile(shop)
	f.assertReadiness(shop, "Stalled/InvalidCredentials", `key "password" of Secret "kafka"`)

	f.update(shop, func() { shop.Spec.Kafka.Brokers = []string{"no-port"} })
	f.reconcile(shop)
	f.assertReadiness(shop, "Stalled/InvalidSpec", "spec.kafka.brokers[0]")
	assert.Equal(t, "Deployments", len(f.listDeployments()), 0)
}
