//go:build integration

package controllers

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/events"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
	"footfall.dev/footfall/test/kafkatest"
)

const partitionCount = 2

// testCluster is the API server that all of this package's tests share. It runs no controllers and no Pods.
var testCluster struct {
	start       sync.Once
	environment *envtest.Environment
	restConfig  *rest.Config
	err         error
}

// TestMain runs the tests, and then stops testCluster if a test started it.
func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	exitCode := m.Run()
	if testCluster.environment != nil {
		if err := testCluster.environment.Stop(); err != nil {
			slog.Error("stopping the API server", "error", err)
		}
	}
	os.Exit(exitCode)
}

// getRestConfig returns the client configuration of testCluster, which the first call starts.
func getRestConfig(t *testing.T) *rest.Config {
	t.Helper()
	binaryDirectory := filepath.Dir(sandboxtest.FetchKubectl(t))
	testCluster.start.Do(func() {
		testCluster.environment = &envtest.Environment{
			BinaryAssetsDirectory:    binaryDirectory,
			CRDDirectoryPaths:        []string{"../config/crd"},
			CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: assert.DefaultTimeout},
			ControlPlaneStartTimeout: assert.DefaultTimeout,
			UseExistingCluster:       new(false),
		}
		testCluster.restConfig, testCluster.err = testCluster.environment.Start()
	})
	assert.NoError(t, testCluster.err)
	return testCluster.restConfig
}

// fixture is a namespace in testCluster, with its own in-process Kafka broker and ClickHouse database. Tests call the
// reconcilers directly and without a cache, so the effect of each reconcile can be checked when it returns.
type fixture struct {
	t         *testing.T
	namespace string
	// client is for the test's own requests.
	client   client.WithWatch
	clock    *clocktesting.FakeClock
	broker   string
	dbConfig clickhouse.Config
	// operator is the running instance, which restartOperator replaces.
	operator *operator
	// writes describes each write request of the operator to the API server.
	writes []string
	// afterWrite, if not nil, is called after each of those requests.
	afterWrite func()
}

// newFixture creates a namespace that has the Secret of the ClickHouse user, and starts an operator for it.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	scheme, err := newScheme()
	assert.NoError(t, err)
	apiClient, err := client.NewWithWatch(getRestConfig(t), client.Options{Scheme: scheme})
	assert.NoError(t, err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	assert.NoError(t, apiClient.Create(t.Context(), namespace))

	f := &fixture{
		t:         t,
		namespace: namespace.Name,
		client:    apiClient,
		clock:     clocktesting.NewFakeClock(time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)),
		broker:    startBroker(t, namespace.Name),
		dbConfig:  clickhousetest.Start(t).NewConfig(),
	}
	f.create(&corev1.Secret{
		ObjectMeta: f.newObjectMeta("clickhouse"),
		StringData: map[string]string{"username": f.dbConfig.Username, "password": f.dbConfig.Password},
	})
	f.restartOperator("footfall:v1")
	t.Cleanup(func() {
		f.operator.storePool.remove(f.projectKey())
		assert.NoError(t, clickhouse.DropDatabase(context.Background(), f.dbConfig))
	})
	return f
}

// restartOperator replaces f.operator by one that deploys image and has no state in memory.
func (f *fixture) restartOperator(image string) {
	if f.operator != nil {
		f.operator.storePool.remove(f.projectKey())
	}
	recordingClient := f.newRecordingClient()
	f.operator = &operator{
		Options:   Options{Image: image, Clock: f.clock},
		client:    recordingClient,
		apiReader: recordingClient,
		recorder:  &events.FakeRecorder{},
		// On a busy machine, the default could end a reconcile early.
		slowMigrationThreshold: migrationTimeout,
	}
}

// newRecordingClient returns a client that appends its successful write requests to f.writes.
func (f *fixture) newRecordingClient() client.Client {
	record := func(verb string, object any, err error) error {
		if err != nil {
			return err
		}
		f.writes = append(f.writes, fmt.Sprintf("%s %T", verb, object))
		if f.afterWrite != nil {
			f.afterWrite()
		}
		return nil
	}
	type (
		delegate = client.WithWatch
		object   = client.Object
	)
	return interceptor.NewClient(f.client, interceptor.Funcs{
		Apply: func(ctx context.Context, c delegate, o runtime.ApplyConfiguration, opts ...client.ApplyOption) error {
			return record("apply", o, c.Apply(ctx, o, opts...))
		},
		Patch: func(ctx context.Context, c delegate, o object, patch client.Patch, opts ...client.PatchOption) error {
			return record("patch", o, c.Patch(ctx, o, patch, opts...))
		},
		Delete: func(ctx context.Context, c delegate, o object, opts ...client.DeleteOption) error {
			return record("delete", o, c.Delete(ctx, o, opts...))
		},
		SubResourceUpdate: func(
			ctx context.Context, c client.Client, name string, o object, opts ...client.SubResourceUpdateOption,
		) error {
			return record("update "+name, o, c.SubResource(name).Update(ctx, o, opts...))
		},
	})
}

func (f *fixture) create(objects ...client.Object) {
	f.t.Helper()
	for _, object := range objects {
		assert.NoError(f.t, f.client.Create(f.t.Context(), object))
	}
}

// refresh replaces object with the stored object of the same name.
func (f *fixture) refresh(object client.Object) {
	f.t.Helper()
	key := client.ObjectKeyFromObject(object)
	reflect.ValueOf(object).Elem().SetZero()
	assert.NoError(f.t, f.client.Get(f.t.Context(), key, object))
}

// update refreshes object, calls modify, and stores the result.
func (f *fixture) update(object client.Object, modify func()) {
	f.t.Helper()
	f.refresh(object)
	modify()
	assert.NoError(f.t, f.client.Update(f.t.Context(), object))
}

// getReconciler returns the reconciler of object's kind in f.operator. For a kind that it does not list, it returns the
// Project's reconciler.
func (f *fixture) getReconciler(object v1alpha1.Object) reconcile.Reconciler {
	o := f.operator
	switch object.(type) {
	case *v1alpha1.TagDefinition:
		return reconciler[*v1alpha1.TagDefinition]{operator: o, reconcileObject: o.reconcileTagDefinition}
	case *v1alpha1.Segment:
		return reconciler[*v1alpha1.Segment]{operator: o, reconcileObject: o.reconcileSegment}
	case *v1alpha1.CEPRule:
		return reconciler[*v1alpha1.CEPRule]{operator: o, reconcileObject: o.reconcileCEPRule}
	case *v1alpha1.Destination:
		return reconciler[*v1alpha1.Destination]{operator: o, reconcileObject: o.reconcileDestination}
	case *v1alpha1.TrackingConfig:
		return reconciler[*v1alpha1.TrackingConfig]{operator: o, reconcileObject: o.reconcileTrackingConfig}
	}
	return o.newProjectReconciler()
}

// reconcile reconciles each given object once, in order. It fails the test on a transient error.
func (f *fixture) reconcile(objects ...v1alpha1.Object) {
	f.t.Helper()
	for _, object := range objects {
		request := reconcile.Request{NamespacedName: client.ObjectKeyFromObject(object)}
		_, err := f.getReconciler(object).Reconcile(f.t.Context(), request)
		assert.NoError(f.t, err)
	}
}

// startProject creates the Project object and the objects in dependents, reconciles them, and marks the Deployments as
// rolled out. It asserts that the Project is then Ready.
func (f *fixture) startProject(object *v1alpha1.Project, dependents ...v1alpha1.Object) {
	f.t.Helper()
	f.create(object)
	for _, dependent := range dependents {
		f.create(dependent)
	}
	f.reconcile(dependents...)
	f.reconcile(object)
	f.syncDeploymentStatuses()
	f.reconcile(object)
	f.assertReadiness(object, "Ready")
	f.reconcile(dependents...)
}

// getReadiness returns "Ready" for a Ready object. Otherwise it returns the type and reason of the Reconciling or
// Stalled condition, such as "Stalled/InvalidSpec". It refreshes object.
func (f *fixture) getReadiness(object v1alpha1.Object) string {
	f.t.Helper()
	f.refresh(object)
	var states []string
	for _, condition := range object.CommonStatus().Conditions {
		if condition.Status != metav1.ConditionTrue {
			continue
		}
		switch condition.Type {
		case v1alpha1.ConditionReady:
			states = append(states, condition.Type)
		case v1alpha1.ConditionReconciling, v1alpha1.ConditionStalled:
			states = append(states, condition.Type+"/"+condition.Reason)
		}
	}
	return strings.Join(states, ", ")
}

// assertReadiness refreshes object and checks that getReadiness returns expected, that status.observedGeneration is
// current, and that the Ready condition's message contains messageParts.
func (f *fixture) assertReadiness(object v1alpha1.Object, expected string, messageParts ...string) {
	f.t.Helper()
	actual := f.getReadiness(object)
	message := getReadyCondition(object).Message
	assert.Equal(f.t, fmt.Sprintf("state of %s %s (%s)", getKind(object), object.GetName(), message), actual, expected)
	assert.Equal(f.t, "observedGeneration", object.CommonStatus().ObservedGeneration, object.GetGeneration())
	assert.Contains(f.t, message, messageParts...)
}

// openDB connects to the fixture's database, which must exist.
func (f *fixture) openDB() *clickhouse.DB {
	f.t.Helper()
	db, err := clickhouse.Open(f.dbConfig)
	assert.NoError(f.t, err)
	f.t.Cleanup(db.Close)
	return db
}

// readPublished returns the specs that the operator has written to the namespace's ConfigMaps for the workers.
func (f *fixture) readPublished() *configstore.Config {
	f.t.Helper()
	published, err := f.operator.readAllPublished(f.t.Context(), f.namespace)
	assert.NoError(f.t, err)
	return published
}

// run runs a subtest. During it, f.t is the subtest's *testing.T, so the fixture's failures are reported there.
func (f *fixture) run(name string, subtest func(*testing.T)) {
	parent := f.t
	defer func() { f.t = parent }()
	parent.Run(name, func(t *testing.T) {
		f.t = t
		subtest(t)
	})
}

// startBroker starts an in-process Kafka broker that has the topic and the consumer groups of the Project in namespace,
// and returns its address. Unlike Kafka, the broker fails an offset fetch for a group that has never committed, so each
// group commits offset -1, which means no offset.
func startBroker(t *testing.T, namespace string) string {
	t.Helper()
	prefix := "footfall." + namespace
	topic := prefix + ".events"
	address := kafkatest.StartCluster(t, kfake.SeedTopics(partitionCount, topic)).ListenAddrs()[0]
	transport := &kafkago.Transport{}
	defer transport.CloseIdleConnections()
	kafkaClient := &kafkago.Client{Addr: kafkago.TCP(address), Transport: transport}
	for _, groupID := range []string{prefix + ".owner", prefix + ".window"} {
		_, err := kafkaClient.OffsetCommit(t.Context(), &kafkago.OffsetCommitRequest{
			GroupID:      groupID,
			GenerationID: -1,
			Topics:       map[string][]kafkago.OffsetCommit{topic: {{Offset: -1}}},
		})
		assert.NoError(t, err)
	}
	return address
}
