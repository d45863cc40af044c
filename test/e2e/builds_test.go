//go:build slow

package e2e

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// buildSize is the row counts of the two SQL views that a build fills: segment_members and person_tags.
type buildSize struct{ segmentMembers, personTags int }

// chainedSegmentCount is the number of segments in TestBuild_ReadersNeverSeePartialResults. Each depends on the one
// before it, so a build writes them one after another.
const chainedSegmentCount = 16

func TestBuild_ReadersNeverSeePartialResults(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	manifests := []string{formatTag("spend", spendSpec), formatSegment("s0", "tag('spend') > 0")}
	for i := 1; i < chainedSegmentCount; i++ {
		match := fmt.Sprintf("segment('s%d') && did('Paid')", i-1)
		manifests = append(manifests, formatSegment(fmt.Sprint("s", i), match))
	}
	p.Apply(manifests...)

	payerCount := 0
	// addPayers sends a payment by each of 50 new people, and returns the expected size of the next build.
	addPayers := func() buildSize {
		var payments []string
		for range 50 {
			payerCount++
			payments = append(payments, formatTrack(fmt.Sprint("p", payerCount), "Paid", `{"total":1}`))
		}
		p.SendBatch("web", payments...)
		return buildSize{segmentMembers: chainedSegmentCount * payerCount, personTags: payerCount}
	}
	oldSize := addPayers()
	p.Footfall("build")
	assert.Equal(t, "size of the first build", readBuildSize(t, p), oldSize)

	newSize := addPayers()
	killBuildAfterFirstWrite(t, p, oldSize)
	assert.Equal(t, "size after the kill", readBuildSize(t, p), oldSize)

	// Kubernetes may run two Pods of one Job at once. A copy of the Job with a parallelism of 2 forces that.
	job := p.Kubectl("get", "jobs", "-o",
		`go-template={{range .items}}{{if not .status.completionTime}}{{.metadata.name}}{{end}}{{end}}`)
	podSpec := p.GetJSONPath("job/"+job, "{.spec.template.spec}")
	p.Apply(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "concurrent"},` +
		`"spec": {"parallelism": 2, "completions": 2, "template": {"spec": ` + podSpec + `}}}`)
	assertSizeIsAtomic(t, p, oldSize, newSize, func() bool { return readBuildSize(t, p) == newSize })
	p.Kubectl("wait", "--for=condition=Complete", "--timeout=90s", "job/concurrent", "job/"+job)
	assert.Equal(t, "final size", readBuildSize(t, p), newSize)
	// The column number is a person's dense id: a consecutive integer from 0 that stands for the person in bitmaps.
	assert.Equal(t, "rows, people and dense ids",
		p.RunSQL("SELECT count(), uniqExact(person), max(number) + 1 FROM people"), "100\t100\t100")
	assert.Equal(t, "total spend", p.RunSQL("SELECT sum(amount) FROM person_tags"), "101")
	p.WaitForJSONPath("segment/s15", "{.status.members}", "100")

	p.Kubectl("delete", "segment/s15")
	p.WaitForSQL("SELECT uniqExact(segment) FROM segments", "15")
}

// killBuildAfterFirstWrite sends one more payment, requests a build, and kills the build's process once it has written
// some bitmaps but no result. It checks that readers see oldSize until then.
func killBuildAfterFirstWrite(t *testing.T, p *stack.Project, oldSize buildSize) {
	// A build waits until accepted events are stored. Without the window worker, which stores them, the build blocks
	// until the test has its PID.
	scaleWorker(p, "window", 0)
	p.SendBatch("web", formatTrack("p1", "Paid", `{"total":1}`))
	p.Annotate("project/shop", "footfall.dev/build-request", time.Now().String())
	var buildPod stack.Pod
	stack.WaitUntilGreater(t, 0, func() int {
		for _, pod := range p.ListPods("build") {
			if pod.Phase == "Running" {
				buildPod = pod
			}
		}
		return buildPod.PID
	})
	// The requests that the process makes while it starts would time out if it were stopped during them.
	stack.WaitUntilContains(t, "waiting until the accepted events", func() string {
		return p.Kubectl("logs", buildPod.Name)
	})
	sendSignal := func(signal syscall.Signal) { assert.NoError(t, syscall.Kill(buildPod.PID, signal)) }
	sendSignal(syscall.SIGSTOP)
	p.Patch("project/shop", "window: {replicas: 1}")
	// The process runs in slices of 20 ms, so that it cannot finish between its first write and the kill. The column
	// attempt identifies a run of the build Job, and the table builds lists the runs that have a result.
	assertSizeIsAtomic(t, p, oldSize, oldSize, func() bool {
		sendSignal(syscall.SIGCONT)
		time.Sleep(20 * time.Millisecond)
		sendSignal(syscall.SIGSTOP)
		return p.RunSQL(
			"SELECT count() > 0 FROM segment_bitmaps WHERE attempt NOT IN (SELECT attempt FROM builds)") == "1"
	})
	sendSignal(syscall.SIGKILL)
}

func readBuildSize(t *testing.T, p *stack.Project) (size buildSize) {
	counts := p.RunSQL("SELECT (SELECT count() FROM segment_members), (SELECT count() FROM person_tags)")
	_, err := fmt.Sscan(counts, &size.segmentMembers, &size.personTags)
	assert.NoError(t, err)
	return size
}

// assertSizeIsAtomic reads the views until isDone returns true, and stops the test if either has a row count other than
// that of oldSize or newSize. The two are checked separately, because each is read at its own instant.
func assertSizeIsAtomic(t *testing.T, p *stack.Project, oldSize, newSize buildSize, isDone func() bool) {
	t.Helper()
	deadline := time.Now().Add(assert.DefaultTimeout)
	for !isDone() {
		actual := readBuildSize(t, p)
		membersAreWhole := slices.Contains([]int{oldSize.segmentMembers, newSize.segmentMembers}, actual.segmentMembers)
		tagsAreWhole := slices.Contains([]int{oldSize.personTags, newSize.personTags}, actual.personTags)
		if !membersAreWhole || !tagsAreWhole {
			t.Fatalf("expected the counts of %+v or %+v, got %+v", oldSize, newSize, actual)
		}
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %v with %+v", assert.DefaultTimeout, actual)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func TestBuild_IncludesEventStoredAfterPreviousBuild(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatSegment("payers", "did('Paid')"))
	p.SendBatch("web", formatTrack("early", "Paid", "{}"))
	p.Footfall("build")
	// This event was received before that build, and is stored after it.
	p.RunSQL(`INSERT INTO events (timestamp, received_at, stored_at, type, event, sender, properties)
		SELECT now() - 120, now() - 120, now64(6), 'track', 'Paid', 'user:slow', '{}'`)
	p.SendBatch("web", formatTrack("late", "Paid", "{}"))
	p.Footfall("build")
	assert.Equal(t, "members, entered and exited",
		p.GetJSONPath("segment/payers", "{.status.members} {.status.entered} {.status.exited}"), "3 2 0")
}
