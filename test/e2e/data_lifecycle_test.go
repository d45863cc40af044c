//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// lifecycleFixture is a Project with a live segment, buyers, that sends a message for every entry and exit. A live
// segment is one that is updated between builds.
type lifecycleFixture struct {
	triggerFixture
	database string
}

// One Project goes through an import undo, a shorter retention, a restore from backup, and its own deletion.
func TestDataLifecycle_UndoRetentionRestoreAndDeletion(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, stack.AllowLoopbackPatch, "kafka: {partitions: 2}", "retention: 500d")
	f := lifecycleFixture{
		triggerFixture: newTriggerFixture(t, p, "footfall-admin"),
		database:       "footfall_" + p.Namespace,
	}
	assert.Equal(t, "retention of an empty database", p.GetJSONPath("project/shop", "{.status.retention}"), "500d")
	p.Apply(
		f.crm.FormatDestinationManifest("crm", ""),
		formatTag("spend", spendSpec),
		formatTag("plan", "trait: plan"),
		formatLiveSegment("buyers", "did('Paid')", "onEnter: [{destination: crm}]\nonExit: [{destination: crm}]"))
	p.WaitUntilReady("segment/buyers")
	p.SendBatch("web",
		formatTrack("ann", "Paid", `{"total":1}`),
		formatTimedTrack(formatUserID("old"), "Paid", "old", daysAgo(100), `"total":2`),
		formatMessage("identify",
			fmt.Sprintf(`"userId":"old","traits":{"plan":"none"},"timestamp":%q`, formatISOTime(daysAgo(100)))))
	f.waitForDeliveries("segment.entered buyers user:ann {}", "segment.entered buyers user:old {}")

	runStep(t, "undo an import", func(t *testing.T) { f.withTest(t).checkImportUndo() })
	runStep(t, "shorten the retention", func(t *testing.T) { f.withTest(t).checkShorterRetention() })
	if !sandboxtest.IsSharded() {
		runStep(t, "restore a backup", func(t *testing.T) { f.withTest(t).checkRestore() })
	}
	t.Run("deletion policy", func(t *testing.T) { f.withTest(t).checkDeletionPolicy() })
}

// daysAgo returns the current time, in UTC, minus days.
func daysAgo(days int) time.Time { return time.Now().UTC().AddDate(0, 0, -days) }

func (f lifecycleFixture) withTest(t *testing.T) lifecycleFixture {
	f.triggerFixture = f.triggerFixture.withTest(t)
	return f
}

// assertBuyers runs a build. It checks the members of buyers before and after it, the values of spend after it, and
// that no further message was queued.
func (f lifecycleFixture) assertBuyers(expectedMembers, expectedSpend string) {
	f.t.Helper()
	f.waitForMembers("buyers", expectedMembers)
	f.Footfall("build")
	assert.Equal(f.t, "members after a build", listMembers(f.Project, "buyers"), expectedMembers)
	assert.Equal(f.t, "values of spend", getTagValues(f.Project, "spend"), expectedSpend)
	f.waitForDeliveries()
}

// checkImportUndo imports a file, undoes the import, and imports the file again. Tags and segments must follow each
// step, and no step may send a message.
func (f lifecycleFixture) checkImportUndo() {
	path := f.WriteTempFile("orders.csv", fmt.Sprintf(
		"user,time,total\nann,%s,10\nbob,%s,20\nbob,%[1]s,40\nbob,%[3]s,80\n",
		formatISOTime(daysAgo(31)), formatISOTime(daysAgo(30)), formatISOTime(daysAgo(501))))
	importArgs := buildImportArgs(path)
	assert.Contains(f.t, f.Footfall(importArgs...),
		"3 imported, 0 already there, 1 skipped", "older than the Project's retention")
	f.assertBuyers("ann bob old", "user:ann=11 user:bob=60 user:old=2")

	importID := decodeJSON[wire.ImportList](f.t, f.api.MustCall(http.MethodGet, "/v1/imports", "")).Imports[0].ID
	assert.Contains(f.t, f.Footfall("import", "--list"), importID, daysAgo(31).Format(time.DateOnly))
	assert.Equal(f.t, "dry run",
		f.Footfall("import", "--undo", importID, "--dry-run"), "would be removed: 3 events of 2 people")
	assert.Equal(f.t, "undo", f.Footfall(append(importArgs, "--undo")...), "removed: 3 events of 2 people")
	f.assertBuyers("ann old", "user:ann=1 user:old=2")
	f.assertFootfallFails("no stored event came from the import", "import", "--undo", path)

	assert.Contains(f.t, f.Footfall(importArgs...), "3 imported")
	f.assertBuyers("ann bob old", "user:ann=11 user:bob=60 user:old=2")
}

// checkShorterRetention checks that a shorter retention deletes nothing until the Project is annotated with the code
// from its Stalled message.
func (f lifecycleFixture) checkShorterRetention() {
	f.Patch("project/shop", "retention: 30d")
	message := f.WaitForCondition("project/shop", "Stalled", "True/RetentionNotAcknowledged")
	assert.Contains(f.t, message, "would remove 3 of 6 events", "from before "+daysAgo(30).Format(time.DateOnly))
	f.Annotate("project/shop", v1alpha1.AnnotationAcknowledgeRetention, "true")
	f.Apply(formatSegment("meanwhile", "did('Paid')"))
	f.WaitUntilReady("segment/meanwhile")
	assert.Equal(f.t, "retention with a wrong code", f.GetJSONPath("project/shop", "{.status.retention}"), "500d")
	assert.Equal(f.t, "event count with a wrong code", f.RunSQL("SELECT count() FROM events"), "6")

	_, code, _ := strings.Cut(message, v1alpha1.AnnotationAcknowledgeRetention+"=")
	f.Annotate("project/shop", v1alpha1.AnnotationAcknowledgeRetention, code)
	f.WaitForSQL("SELECT count() FROM removals WHERE kind = 'expiry' AND closed_at IS NOT NULL", "1")
	f.assertBuyers("ann bob", "user:ann=1 user:bob=20")
	assert.Equal(f.t, "a trait older than the retention", getTagValues(f.Project, "plan"), `user:old="none"`)

	// A longer retention needs no acknowledgement, and the earlier code does not apply to a later change.
	f.Patch("project/shop", "retention: 60d")
	f.WaitForJSONPath("project/shop", "{.status.retention}", "60d")
	f.Patch("project/shop", "retention: 30d")
	f.WaitForCondition("project/shop", "Stalled", "True/RetentionNotAcknowledged")
	f.Patch("project/shop", "retention: null")
}

// runServerSQL runs statement without selecting the Project's database, which may not exist.
func (f lifecycleFixture) runServerSQL(statement string) string {
	f.t.Helper()
	status, body := f.SendRequest(http.MethodPost, f.Env("FOOTFALL_CLICKHOUSE_HTTP"), statement,
		"X-ClickHouse-User", f.Env("FOOTFALL_CLICKHOUSE_USER"),
		"X-ClickHouse-Key", f.Env("FOOTFALL_CLICKHOUSE_PASSWORD"))
	if status != http.StatusOK {
		f.t.Fatalf("running %s: %s", statement, body)
	}
	return body
}

// checkRestore follows the manual's backup and restore procedure. Events after the backup must be replayed from Kafka.
// Two people are erased after the backup, which has the events of one of them, and both must stay erased.
func (f lifecycleFixture) checkRestore() {
	f.SendBatch("web", formatTrack("early", "Paid", `{"total":7}`))
	f.waitForDeliveries("segment.entered buyers user:early {}")
	f.Footfall("suspend", "project/shop")
	f.WaitForPodCount("window", 0)
	f.runServerSQL(fmt.Sprintf("BACKUP DATABASE %s TO File('%[1]s')", f.database))
	f.Footfall("resume", "project/shop")
	f.SendBatch("web",
		formatTrack("cy", "Paid", `{"total":3}`),
		formatMessage("identify", `"userId":"cy","anonymousId":"x","traits":{"plan":"pro"}`),
		formatMessage("track", formatUserID("cy")))
	f.waitForDeliveries("segment.entered buyers user:cy {}")
	f.SendBatch("web", formatTrack("late", "Paid", `{"total":8}`))
	f.waitForDeliveries("segment.entered buyers user:late {}")
	assert.Equal(f.t, "erasure", f.Footfall("erase", "--user-id=early", "--user-id=late"), "erased: 2 events of 2 people")

	f.Annotate("project/shop", v1alpha1.AnnotationRestoring, "true")
	f.WaitForCondition("project/shop", "Ready", "False/Restoring")
	f.runServerSQL("DROP DATABASE " + f.database + " SYNC")
	f.SendBatch("web", formatTrack("ann", "Paid", `{"total":4}`))
	f.runServerSQL(fmt.Sprintf("RESTORE DATABASE %s FROM File('%[1]s')", f.database))
	assert.Equal(f.t, "event count in the backup", f.RunSQL("SELECT count() FROM events"), "4")
	f.Kubectl("annotate", "project/shop", v1alpha1.AnnotationRestoring+"-")
	f.WaitUntilReady("project/shop")
	const erasedEventsSQL = "SELECT count() FROM events WHERE user_id IN ('early', 'late')"
	assert.Equal(f.t, "events of erased people once the Project is Ready", f.RunSQL(erasedEventsSQL), "0")
	f.Footfall("build")
	assert.Equal(f.t, "events of erased people after the replay", f.RunSQL(erasedEventsSQL), "0")

	assert.Equal(f.t, "values of spend", getTagValues(f.Project, "spend"), "user:ann=5 user:bob=20 user:cy=3")
	assert.Equal(f.t, "events and refusals",
		f.RunSQL("SELECT count(), (SELECT count() FROM refusals) FROM events"), "6\t1")
	assert.Contains(f.t, f.Footfall("profile", "--anonymous-id", "x", "-o", "json"),
		`"person":"user:cy"`, `"traits":{"plan":"pro"}`)
	assert.Equal(f.t, "EventsLost condition",
		f.GetJSONPath("project/shop", `{.status.conditions[?(@.type=="EventsLost")].status}`), "")
	assert.Contains(f.t, f.WaitForCondition("destination/crm", "Stalled", "True/Halted"), "restored")
	f.WaitForSQL("SELECT person FROM deliveries WHERE state = 'pending'", "user:cy")
	assert.Contains(f.t, f.Footfall("deliveries", "drop", "crm", "--state", "pending"), "1")
	assert.Equal(f.t, "webhook request count", len(f.crm.Requests()), len(*f.expectedDeliveries))
}

// checkDeletionPolicy checks that deletionPolicy: Delete drops the database and the topics only for the Project that
// owns them. It ends by deleting the fixture's Project.
func (f lifecycleFixture) checkDeletionPolicy() {
	kafkaClient := f.NewKafkaClient()
	describeStores := func() string {
		prefix := "footfall." + f.Namespace
		request := &kafkago.MetadataRequest{Topics: []string{prefix + ".events", prefix + ".removals"}}
		metadata, err := kafkaClient.Metadata(f.t.Context(), request)
		if err != nil {
			return err.Error()
		}
		databaseExists := f.runServerSQL("EXISTS DATABASE "+f.database) == "1"
		return fmt.Sprintf("database=%t events=%t removals=%t",
			databaseExists, metadata.Topics[0].Error == nil, metadata.Topics[1].Error == nil)
	}
	assert.Equal(f.t, "default finalizers", f.GetJSONPath("project/shop", "{.metadata.finalizers}"), "")

	foreign := sandbox.CreateNamespace(f.t)
	foreign.Apply(foreign.FormatProjectManifest("deletionPolicy: Delete", "clickhouse: {database: "+f.database+"}",
		"kafka: {partitions: 2, topicPrefix: footfall."+f.Namespace+"}"))
	foreign.WaitForCondition("project/shop", "Stalled", "True/ForeignStore")
	foreign.WaitForJSONPath("project/shop", "{.metadata.finalizers[*]}", "footfall.dev/drop-data")
	foreign.Kubectl("delete", "project/shop")

	manifest := f.FormatProjectManifest("deletionPolicy: Delete", "kafka: {partitions: 2}")
	f.Apply(strings.Replace(manifest, "name: shop", "name: second", 1))
	f.WaitForCondition("project/second", "Stalled", "True/SecondProject")
	f.Kubectl("delete", "project/second")
	assert.Equal(f.t, "stores after deleting the other Projects",
		describeStores(), "database=true events=true removals=true")

	f.Patch("project/shop", "deletionPolicy: Delete")
	f.WaitForJSONPath("project/shop", "{.metadata.finalizers[*]}", "footfall.dev/drop-data")
	f.Kubectl("delete", "secret/clickhouse", "project/shop", "--timeout="+assert.DefaultTimeout.String())
	assert.WaitUntilEqual(f.t, "database=false events=false removals=false", describeStores)
}

func TestNamespaceDeletion_FinishesWithoutSecretAndKeepsData(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.SendBatch("web", formatTrack("a", "Paid", "{}"))
	p.WaitForSQL("SELECT count() FROM events", "1")
	p.Kubectl("delete", "secret/clickhouse")
	p.Annotate("project/shop", "reconcile", "now")
	p.WaitForCondition("project/shop", "Reconciling", "True/MissingSecret")
	assert.Equal(t, "Project not in progress", p.GetStatuses("project/shop").DescribeExcept(status.InProgressStatus),
		"")
	p.Kubectl("delete", "namespace", p.Namespace, "--timeout="+assert.DefaultTimeout.String())
	assert.Equal(t, "event count", p.RunSQL("SELECT count() FROM events"), "1")
}

// TestStores_HaveOneOwner checks that a Project cannot use the ClickHouse database and Kafka topic of another namespace
// unless it sets adopt: true, which in turn stops the previous owner.
func TestStores_HaveOneOwner(t *testing.T) {
	t.Parallel()
	production := sandbox.CreateProject(t)
	production.SendBatch("web", formatTrack("a", "Paid", "{}"))
	production.WaitForSQL("SELECT count() FROM events", "1")

	staging := sandbox.CreateNamespace(t)
	staging.Apply(staging.FormatProjectManifest(
		"clickhouse: {database: footfall_"+production.Namespace+"}",
		"kafka: {topicPrefix: footfall."+production.Namespace+"}"))
	assert.Contains(t, staging.WaitForCondition("project/shop", "Stalled", "True/ForeignStore"), "adopt: true")
	assert.Equal(t, "staging not failed", staging.GetStatuses("project/shop").DescribeExcept(status.FailedStatus), "")
	ownerUID := production.GetJSONPath("namespace/"+production.Namespace, "{.metadata.uid}")
	assert.Equal(t, "owner UID and number of owners",
		production.RunSQL("SELECT groupUniqArray(mark)[1], uniqExact(mark) FROM owners"), ownerUID+"\t1")
	assert.Equal(t, "Deployments in staging", staging.GetJSONPath("deployments", "{.items}"), "[]")

	err := production.TryApply(production.FormatProjectManifest("timeZone: Asia/Tokyo"))
	assert.Contains(t, err, "spec.timeZone", "cannot be changed")
	production.Kubectl("delete", "project/shop", "--cascade=foreground")
	production.Apply(production.FormatProjectManifest())
	production.WaitUntilReady("project/shop")
	assert.Equal(t, "event count after recreating the Project", production.RunSQL("SELECT count() FROM events"), "1")

	staging.Patch("project/shop", "adopt: true")
	staging.WaitUntilReady("project/shop")
	production.WaitForCondition("project/shop", "Stalled", "True/ForeignStore")
	assert.Equal(t, "Deployments in production", production.GetJSONPath("deployments", "{.items}"), "[]")
}
