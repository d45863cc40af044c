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

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// These are values of the tls field of a store (Kafka or ClickHouse). They refer to Secrets that have the layout that
// Strimzi uses.
const (
	serverTLS = "{caSecretRef: {name: cluster-ca, key: ca.crt}}"
	mutualTLS = "{caSecretRef: {name: cluster-ca, key: ca.crt}, " +
		"certSecretRef: {name: user, key: user.crt}, keySecretRef: {name: user, key: user.key}}"
)

// credentialsFixture is a namespace whose Project uses a Kafka broker that enforces TLS, authentication and ACLs.
type credentialsFixture struct {
	fixture
	ca     sandboxtest.CertificateAuthority
	broker sandboxtest.SecureBroker
	// countEvents returns the number of stored events, which must reach sentCount.
	countEvents func() string
	sentCount   int
}

// A Project connects over TLS with each authentication method, and keeps working after a password rotation.
func TestStoreCredentials_TLSAuthenticationAndRotation(t *testing.T) {
	t.Parallel()
	ca := sandboxtest.NewCertificateAuthority(t)
	broker := sandboxtest.StartSecureKafka(t, ca)
	for name, check := range map[string]func(*credentialsFixture){
		"each authentication method":            (*credentialsFixture).checkAuthenticationMethods,
		"unmanaged topic and password rotation": (*credentialsFixture).checkPasswordRotation,
	} {
		t.Run(name, func(t *testing.T) {
			f := &credentialsFixture{fixture: newFixture(t, sandbox.CreateNamespace(t)), ca: ca, broker: broker}
			f.SetSecret("cluster-ca", "ca.crt="+ca.PEM)
			f.Apply(formatSource("web", "writeKey: web"))
			check(f)
		})
	}
}

// formatKafkaPatch returns the kafka section of a Project's spec. extraFields may be empty.
func formatKafkaPatch(address, tls, extraFields string) string {
	return fmt.Sprintf("kafka: {brokers: [%q], partitions: 2, tls: %s, %s}", address, tls, extraFields)
}

// formatSASL returns the sasl field of a Project's kafka section, with the password from the Secret "user".
func formatSASL(mechanism, username string) string {
	const format = "sasl: {mechanism: %s, username: %s, passwordSecretRef: {name: user, key: password}}"
	return fmt.Sprintf(format, mechanism, username)
}

// grantACLs allows user topicOperations on the Project's topics, and Read on its consumer groups.
func (f *credentialsFixture) grantACLs(user string, topicOperations ...kafkago.ACLOperationType) {
	prefix := "footfall." + f.Namespace + "."
	f.broker.AllowOperations(f.t, user, kafkago.ResourceTypeTopic, prefix, topicOperations...)
	f.broker.AllowOperations(f.t, user, kafkago.ResourceTypeGroup, prefix, kafkago.ACLOperationTypeRead)
}

// waitForReadyReason waits until the Project's Ready condition has reason and a message that contains messagePart, and
// returns "reason: message". It annotates the Project to trigger reconciles, which the operator would otherwise delay.
func (f *credentialsFixture) waitForReadyReason(reason, messagePart string) (condition string) {
	f.t.Helper()
	// Each reconcile opens TLS connections to the stores, so they are spaced out.
	const reconcileInterval = 500 * time.Millisecond
	expected := reason + ": ..." + messagePart + "..."
	assert.WaitUntilEqual(f.t, expected, func() string {
		f.Annotate("project/shop", "reconcile", time.Now().String())
		time.Sleep(reconcileInterval)
		condition = f.GetJSONPath("project/shop",
			`{range .status.conditions[?(@.type=="Ready")]}{.reason}: {.message}{end}`)
		if strings.HasPrefix(condition, reason+":") && strings.Contains(condition, messagePart) {
			return expected
		}
		return condition
	})
	return condition
}

// sendAndWaitForEvent sends one more event, and waits until it is in ClickHouse.
func (f *credentialsFixture) sendAndWaitForEvent() {
	f.t.Helper()
	f.sentCount++
	f.SendBatch("web", formatTrack(fmt.Sprint("u", f.sentCount), "Paid", "{}"))
	assert.WaitUntilEqual(f.t, fmt.Sprint(f.sentCount), f.countEvents)
}

// getRevisions returns the revision annotation of each Pod of role. It changes with the role's credentials.
func (f *credentialsFixture) getRevisions(role string) string {
	return f.GetPodsJSONPath(role, `{.items[*].metadata.annotations.footfall\.dev/revision}`)
}

// waitForNewPods waits until role has Pods, and none of them has oldRevision.
func (f *credentialsFixture) waitForNewPods(role, oldRevision string) {
	f.t.Helper()
	expected := role + " Pods without revision " + oldRevision
	assert.WaitUntilEqual(f.t, expected, func() string {
		revisions := f.getRevisions(role)
		if revisions == "" || strings.Contains(revisions, oldRevision) {
			return fmt.Sprintf("revisions %q", revisions)
		}
		return expected
	})
}

// checkInvalidCredentials checks the reason and the message for each way to misconfigure Kafka's credentials.
func (f *credentialsFixture) checkInvalidCredentials() {
	mutual := f.broker.MutualTLSAddr
	plainSASL := formatSASL("PLAIN", f.broker.PlainUser)
	for _, c := range []struct{ address, tls, sasl, reason, message string }{
		{mutual, "{}", "", "TLSFailed", "unknown authority"},
		{strings.Replace(mutual, "127.0.0.1", "localhost", 1), mutualTLS, "", "TLSFailed", "wanted to match localhost"},
		{mutual, serverTLS, "", "TLSFailed", "check tls.certSecretRef"},
		{mutual, strings.Replace(mutualTLS, "user.key", "other.key", 1), "", "InvalidCredentials", "does not match"},
		{mutual, strings.ReplaceAll(mutualTLS, "user.", "other."), "", "TLSFailed", "check tls.certSecretRef"},
		{mutual, strings.Replace(mutualTLS, "ca.crt", "ca.cert", 1), "", "MissingSecret", `did you mean "ca.crt"`},
		{mutual, mutualTLS, plainSASL, "LoginRefused", "sasl.mechanism"},
		{f.broker.SASLAddr, serverTLS, plainSASL, "LoginRefused", "the username or the password"},
		{f.broker.SASLAddr, serverTLS, "", "Retrying", "TLS or a login"},
		{
			mutual, mutualTLS, "",
			"AccessDenied", "Read, Write, Create and AlterConfigs on topic footfall." + f.Namespace,
		},
	} {
		f.Apply(f.FormatProjectManifest(formatKafkaPatch(c.address, c.tls, c.sasl)))
		assertNotContains(f.t, f.waitForReadyReason(c.reason, c.message), "not-the-password", "BEGIN")
	}
	assert.Equal(f.t, "Deployments created with invalid credentials",
		f.GetJSONPath("deployments", "{.items[*].metadata.name}"), "")
}

// checkAuthenticationMethods runs checkInvalidCredentials, and then stores an event with each of mutual TLS, SASL PLAIN
// and SCRAM. It also checks that a Pod that started with a wrong password recovers.
func (f *credentialsFixture) checkAuthenticationMethods() {
	f.countEvents = func() string { return f.RunSQL("SELECT count() FROM events") }
	certificate, key := f.ca.IssueClientCertificate(f.t, "shop")
	untrustedCertificate, untrustedKey := sandboxtest.NewCertificateAuthority(f.t).IssueClientCertificate(f.t, "shop")
	f.SetSecret("user", "user.crt="+certificate, "user.key="+key, "password=not-the-password",
		"other.crt="+untrustedCertificate, "other.key="+untrustedKey)
	f.checkInvalidCredentials()

	f.grantACLs("CN=shop", kafkago.ACLOperationTypeRead, kafkago.ACLOperationTypeWrite,
		kafkago.ACLOperationTypeCreate, kafkago.ACLOperationTypeAlterConfigs)
	f.waitForReadyReason("Ready", "")
	f.WaitUntilReady("trackingconfig/web")
	f.sendAndWaitForEvent()

	passwordEntry := "password=" + f.broker.PlainPassword + "\n"
	f.broker.SetPassword(f.t, "scram", f.broker.PlainPassword)
	f.SetSecret("user", "user.crt="+certificate, "user.key="+key, passwordEntry)
	for mechanism, user := range map[string]string{"PLAIN": f.broker.PlainUser, "SCRAM-SHA-256": "scram"} {
		f.grantACLs(user, kafkago.ACLOperationTypeRead, kafkago.ACLOperationTypeWrite,
			kafkago.ACLOperationTypeAlterConfigs)
		ingestRevision := f.getRevisions("ingest")
		windowRevision := f.getRevisions("window")
		f.Apply(f.FormatProjectManifest(formatKafkaPatch(f.broker.SASLAddr, serverTLS, formatSASL(mechanism, user))))
		f.waitForNewPods("ingest", ingestRevision)
		f.waitForNewPods("window", windowRevision)
		f.sendAndWaitForEvent()
	}

	// A Pod starts while the Secret is briefly wrong. Its revision stays current, so the operator does not replace it,
	// and it must recover by exiting.
	f.SetSecret("user", "password=not-the-password")
	f.Kubectl("delete", "pods", "-l", stack.FormatRoleSelector("ingest"))
	stack.WaitUntilContains(f.t, "Kafka: the server refused the username or the password", func() string {
		return f.GetJSONPath("pods", "{..terminated.message}")
	})
	f.SetSecret("user", passwordEntry)
	f.Kubectl("wait", "--for=condition=Ready", "--timeout="+assert.DefaultTimeout.String(),
		"pods", "-l", stack.FormatRoleSelector("ingest"))
	f.sendAndWaitForEvent()
}

// checkPasswordRotation sets up a Project whose topic the operator does not manage, and then changes the passwords of
// Kafka and ClickHouse. The workers' Pods must be replaced, and no event may be lost.
func (f *credentialsFixture) checkPasswordRotation() {
	server := sandboxtest.StartClickHouse(f.t)
	clickHousePassword := server.Password
	f.countEvents = func() string {
		_, body := f.SendRequest(http.MethodPost, server.HTTPURL, "SELECT count() FROM footfall_"+f.Namespace+".events",
			"X-ClickHouse-User", server.User, "X-ClickHouse-Key", clickHousePassword)
		return body
	}
	f.broker.SetPassword(f.t, "shop", "first-password")
	f.SetSecret("user", "password=first-password")
	f.SetSecret("clickhouse", "username="+server.User, "password="+clickHousePassword)
	f.Apply(f.FormatProjectManifest(
		formatKafkaPatch(f.broker.SASLAddr, serverTLS, "manageTopics: false, "+formatSASL("SCRAM-SHA-512", "shop")),
		fmt.Sprintf("clickhouse: {addresses: [%q], tls: {}}", f.ca.StartTLSProxy(f.t, server.Addr))))
	f.waitForReadyReason("TLSFailed", "ClickHouse: the server's certificate is not trusted")
	f.Patch("project/shop", "clickhouse: {tls: "+serverTLS+"}")
	f.provisionUnmanagedTopic()
	f.WaitUntilReady("trackingconfig/web")
	f.sendAndWaitForEvent()

	// An import makes the api worker write to Kafka, and a build Job reads from it.
	f.Footfall(buildImportArgs(f.WriteTempFile("old.csv", "user,time\nold,2020-01-01 00:00:00\n"))...)
	f.sentCount++
	f.Apply(formatSegment("payers", "did('Paid')"))
	f.WaitUntilReady("segment/payers")
	assert.Equal(f.t, "member count", getMemberCount(f.Project, "payers"), "2")
	assert.Equal(f.t, "environment variables of ingest", f.GetJSONPath("deployment/footfall-ingest", "{..env[*].name}"),
		"GOMEMLIMIT FOOTFALL_KAFKA_CA FOOTFALL_KAFKA_PASSWORD")

	// The Secret changes before the broker's password does. The old Pods keep running in the meantime.
	ingestRevision := f.getRevisions("ingest")
	windowRevision := f.getRevisions("window")
	apiRevision := f.getRevisions("api")
	f.SetSecret("user", "password=second-password")
	f.waitForReadyReason("LoginRefused", "Kafka: the server refused")
	f.sendAndWaitForEvent()
	assert.Equal(f.t, "revision of ingest", f.getRevisions("ingest"), ingestRevision)

	// Ingest gets the new password even while ClickHouse is down. From here on, the test triggers no reconcile.
	server.Kill()
	f.broker.SetPassword(f.t, "shop", "second-password")
	f.waitForNewPods("ingest", ingestRevision)
	f.SendBatch("web", formatTrack("waiting", "Paid", "{}"))
	f.sentCount++
	assert.Equal(f.t, "readiness of api", getProbeStatus(f.Project, "api", "/readyz"), http.StatusOK)
	assert.Equal(f.t, "readiness of window", getProbeStatus(f.Project, "window", "/readyz"),
		http.StatusServiceUnavailable)
	assert.Equal(f.t, "liveness of window", getProbeStatus(f.Project, "window", "/healthz"), http.StatusOK)

	clickHousePassword = "another-password"
	f.SetSecret("clickhouse", "username="+server.User, "password="+clickHousePassword)
	// The embedded ClickHouse aborts on a failed login, so the old password stays valid until no Pod uses it.
	assert.NoError(f.t, server.SetPasswords(server.Password, clickHousePassword))
	f.waitForNewPods("window", windowRevision)
	f.waitForNewPods("api", apiRevision)
	assert.NoError(f.t, server.SetPasswords(clickHousePassword))
	f.WaitForStatus(status.CurrentStatus, "footfall")
	f.sendAndWaitForEvent()
}

// provisionUnmanagedTopic does what the Project's status asks for, step by step, as a Kafka administrator would.
func (f *credentialsFixture) provisionUnmanagedTopic() {
	topic := "footfall." + f.Namespace + ".events"
	f.waitForReadyReason("AccessDenied", "Read and Write on topic "+topic)
	f.grantACLs("shop", kafkago.ACLOperationTypeRead)
	f.waitForReadyReason("MissingTopic", "create "+topic+" with 2 partitions")
	createTopic := func(name string, partitionCount int) {
		created, err := f.broker.Admin.CreateTopics(f.t.Context(), &kafkago.CreateTopicsRequest{
			Topics: []kafkago.TopicConfig{{Topic: name, NumPartitions: partitionCount, ReplicationFactor: 1}},
		})
		assert.NoError(f.t, err)
		assert.NoError(f.t, created.Errors[name])
	}
	createTopic(topic, 2)
	removalTopic := "footfall." + f.Namespace + ".removals"
	f.waitForReadyReason("MissingTopic", "create "+removalTopic+" with 1 partition")
	createTopic(removalTopic, 1)
	f.waitForReadyReason("AccessDenied", "writing to topic "+topic)
	f.grantACLs("shop", kafkago.ACLOperationTypeWrite)
	f.waitForReadyReason("Ready", "")

	offsets, err := f.broker.Admin.ListOffsets(f.t.Context(), &kafkago.ListOffsetsRequest{
		Topics: map[string][]kafkago.OffsetRequest{topic: {kafkago.LastOffsetOf(0)}},
	})
	assert.NoError(f.t, err)
	assert.Equal(f.t, "records written by the check of the Write permission", offsets.Topics[topic][0].LastOffset, 0)
}
