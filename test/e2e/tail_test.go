//go:build slow

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// tailProcess is a running `footfall tail`, the command that prints events as they arrive. It writes both of its output
// streams to outputPath.
type tailProcess struct {
	t          *testing.T
	cmd        *exec.Cmd
	outputPath string
}

// startTail starts `footfall tail` with flags, and kills it when the test ends.
func startTail(t *testing.T, p *stack.Project, flags ...string) *tailProcess {
	t.Helper()
	outputPath := filepath.Join(t.TempDir(), "output")
	output, err := os.Create(outputPath)
	assert.NoError(t, err)
	cmd := p.NewCommand(append([]string{"footfall", "-n", p.Namespace, "tail"}, flags...)...)
	cmd.Stdout = output
	cmd.Stderr = output
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = output.Close()
	})
	return &tailProcess{t: t, cmd: cmd, outputPath: outputPath}
}

// waitForOutput waits until the complete lines printed so far contain substring, and returns them.
func (p *tailProcess) waitForOutput(substring string) string {
	p.t.Helper()
	return stack.WaitUntilContains(p.t, substring, func() string {
		output := readFile(p.t, p.outputPath)
		return output[:strings.LastIndex(output, "\n")+1]
	})
}

func TestTail_FiltersReconnectsAndReportsGaps(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatSource("app", "writeKey: app"), formatSource("idle", "writeKey: idle"))
	p.WaitUntilReady("source/app")
	newFixture(t, p).assertFootfallFails(`did you mean "web"?`, "tail", "--source", "wbe")
	newFixture(t, p).assertFootfallFails("up to 24h", "tail", "--since", "2d")

	// The first message has terminal control characters, which the tail must escape.
	p.SendBatch("web",
		`{"type":"track","userId":"a\u001b[2J","event":"Early","properties":{"note":"\u009b"}}`,
		`{"type":"track","event":"Lost"}`,
		`{"type":"track","userId":"undefined","anonymousId":"b","event":"Junk"}`)
	webTail := startTail(t, p, "--source", "web")
	refusalTail := startTail(t, p, "--refused")
	stepTail := startTail(t, p, "--event", "Step", "-o", "json")
	assert.Contains(t, webTail.waitForOutput("Junk"),
		`web  Early  "user:a\x1b[2J"  {"note":"\u009b"}`, "Lost  -  REFUSED no_id: ", "WARNING junk_id")
	assert.Equal(t, "refusal line count", strings.Count(refusalTail.waitForOutput("REFUSED no_id"), "\n"), 1)

	sentCount := 0
	sendSteps := func(count int) {
		batch := make([]string, count)
		for i := range batch {
			batch[i] = formatTrack(fmt.Sprint("u", sentCount%50), "Step", fmt.Sprintf(`{"n":%d}`, sentCount))
			sentCount++
		}
		p.SendBatch("app", batch...)
	}
	// The tails reconnect to another Pod while events arrive.
	sendSteps(5)
	stepTail.waitForOutput(`{"n":4}`)
	p.Kubectl("delete", "pod", "-l", stack.FormatRoleSelector("api"), "--wait=false")
	stack.WaitUntilContains(t, "the api Pod is stopping", func() string {
		sendSteps(1)
		return stepTail.waitForOutput(`{"n":4}`)
	})
	sendSteps(1)
	stepTail.waitForOutput(fmt.Sprintf(`{"n":%d}`, sentCount-1))

	// A burst exceeds what a tail shows, so it must report how many events it skipped.
	countBeforeBurst := sentCount
	sendSteps(2500)
	assert.WaitUntilEqual(t, sentCount, func() int {
		return countShownAndSkipped(t, stepTail.waitForOutput(`"gap"`), countBeforeBurst)
	})
	assert.Equal(t, "line count for the source web", strings.Count(webTail.waitForOutput("Junk"), "  web  "), 3)
	assert.NoError(t, stepTail.cmd.Process.Signal(os.Interrupt))
	assert.Equal(t, "exit error after an interrupt", stepTail.cmd.Wait(), nil)

	const counts = "{.status.accepted} {.status.rejected} {.status.rejectedByReason} {.status.warnings}"
	p.WaitForJSONPath("source/web", counts, `2 1 {"no_id":1} 1`)
	p.WaitForJSONPath("source/app", counts, fmt.Sprint(sentCount, " 0  0"))
	p.WaitForJSONPath("source/idle", counts, "0 0  0")
	assert.Contains(t, p.Kubectl("get", "sources"), "ACCEPTED", "REJECTED", "WARNINGS")
}

// countShownAndSkipped returns how many Step events a tail's JSON output shows or reports as skipped. It checks that
// none is shown twice, and that the first requiredCount are all shown.
func countShownAndSkipped(t *testing.T, output string, requiredCount int) int {
	t.Helper()
	skippedCount := 0
	shown := map[string]bool{}
	for rawLine := range strings.Lines(output) {
		if strings.HasPrefix(rawLine, "footfall:") {
			continue
		}
		line := decodeJSON[wire.TailLine](t, rawLine)
		if shown[string(line.Properties)] {
			t.Fatalf("an event was shown twice: %s", rawLine)
		}
		skippedCount += int(line.Skipped)
		if line.Kind == wire.TailEvent {
			shown[string(line.Properties)] = true
		}
	}
	for n := range requiredCount {
		if !shown[fmt.Sprintf(`{"n":%d}`, n)] {
			t.Errorf("step %d of the first %d was not shown", n, requiredCount)
		}
	}
	return skippedCount + len(shown)
}

func TestTail_EndsWhenPermissionIsRevoked(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Kubectl("create", "serviceaccount", "guest")
	p.Kubectl("create", "rolebinding", "guest", "--role=footfall-analyst", "--serviceaccount="+p.Namespace+":guest")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.WorkerURL("api")+"/v1/tail", http.NoBody)
	assert.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+p.CreateToken("guest"))
	client := &http.Client{Timeout: assert.DefaultTimeout}
	response, err := client.Do(request)
	assert.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	assert.Equal(t, "status", response.StatusCode, http.StatusOK)

	p.Kubectl("delete", "rolebinding", "guest")
	body, err := io.ReadAll(response.Body)
	assert.NoError(t, err)
	assert.Contains(t, string(body), `"kind":"end"`, "this token may not get")
}
