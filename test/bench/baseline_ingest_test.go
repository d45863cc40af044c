//go:build slow

package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// baselineIngestVariable is the environment variable that makes this test binary run serveBaselineIngest. Its value is
// a broker address and a topic, separated by a space.
const baselineIngestVariable = "FOOTFALL_BENCH_BASELINE"

// serveBaselineIngest is an ingest handler as it is usually written, with encoding/json and a Writer that is tuned as
// kafka-go advises. It neither validates nor enriches events. It prints its URL, and never returns.
func serveBaselineIngest(broker, topic string) {
	writer := &kafkago.Writer{
		Addr: kafkago.TCP(broker), Topic: topic, Balancer: &kafkago.Hash{}, RequiredAcks: kafkago.RequireAll,
		Compression: kafkago.Snappy, BatchSize: 1000, BatchTimeout: 5 * time.Millisecond,
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request struct {
			WriteKey string
			Batch    []map[string]any
		}
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil || request.WriteKey != "web" {
			http.Error(w, "bad request", http.StatusBadRequest)
			return
		}
		messages := make([]kafkago.Message, len(request.Batch))
		receivedAt := time.Now().Format(time.RFC3339Nano)
		for i, event := range request.Batch {
			event["receivedAt"] = receivedAt
			key, _ := event["anonymousId"].(string)
			messages[i].Key = []byte(key)
			messages[i].Value, _ = json.Marshal(event)
		}
		if err := writer.WriteMessages(r.Context(), messages...); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, `{"success":true}`)
	})))
}

// startBaselineIngest runs serveBaselineIngest in a child process, and returns its URL. Because of its working
// directory, readResourceUsage reports it as the component "baseline".
func startBaselineIngest(b *testing.B, p *stack.Project) string {
	topic := p.Namespace + ".baseline"
	p.CreateTopic(topic, partitionCount)
	executable, err := os.Executable()
	assert.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), executable)
	cmd.Dir = filepath.Join(sandbox.Dir, "baseline")
	cmd.Env = []string{baselineIngestVariable + "=" + sandbox.Env("FOOTFALL_KAFKA") + " " + topic}
	cmd.Stderr = os.Stderr
	assert.NoError(b, os.MkdirAll(cmd.Dir, 0o700))
	stdout, err := cmd.StdoutPipe()
	assert.NoError(b, err)
	assert.NoError(b, cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	firstLine, err := bufio.NewReader(stdout).ReadString('\n')
	assert.NoError(b, err)
	return strings.TrimSpace(firstLine)
}
