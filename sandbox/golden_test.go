package sandbox

import (
	"encoding/json"
	"io"
	"os"
	"testing"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/controlplane"
	"footfall.dev/footfall/sandbox/internal/kafka"
	"footfall.dev/footfall/test/assert"
)

// goldenSettings is the content of a settings.json. The format must stay stable, because a sandbox's directory outlives
// the binary that created it.
const goldenSettings = `{
  "Kubernetes": {
    "Etcd": "127.0.0.1:1",
    "EtcdPeer": "127.0.0.1:2",
    "APIServer": "127.0.0.1:3",
    "Controllers": "127.0.0.1:4"
  },
  "Kafka": {
    "Broker": "127.0.0.1:5",
    "Controller": "127.0.0.1:6"
  },
  "ClickHouse": {
    "Native": "127.0.0.1:7",
    "HTTP": "127.0.0.1:8",
    "InnerNative": "127.0.0.1:9",
    "InnerHTTP": "127.0.0.1:10",
    "Password": "example"
  },
  "Shards": [
    {
      "Native": "127.0.0.1:11",
      "HTTP": "127.0.0.1:12",
      "InnerNative": "127.0.0.1:13",
      "InnerHTTP": "127.0.0.1:14",
      "Password": "example"
    }
  ],
  "Node": "127.0.0.1:15",
  "Services": {
    "shop/footfall-ingest": "127.0.0.1:16"
  }
}
`

// The settings must be written as exactly goldenSettings, and be read back from it unchanged.
func TestGolden_SettingsFile(t *testing.T) {
	expected := &settings{
		Kubernetes: controlplane.Settings{
			Etcd: "127.0.0.1:1", EtcdPeer: "127.0.0.1:2", APIServer: "127.0.0.1:3", Controllers: "127.0.0.1:4",
		},
		Kafka: kafka.Settings{Broker: "127.0.0.1:5", Controller: "127.0.0.1:6"},
		ClickHouse: clickhouse.Settings{
			Native: "127.0.0.1:7", HTTP: "127.0.0.1:8",
			InnerNative: "127.0.0.1:9", InnerHTTP: "127.0.0.1:10", Password: "example",
		},
		ExtraShards: []clickhouse.Settings{{
			Native: "127.0.0.1:11", HTTP: "127.0.0.1:12",
			InnerNative: "127.0.0.1:13", InnerHTTP: "127.0.0.1:14", Password: "example",
		}},
		Node:     "127.0.0.1:15",
		Services: map[string]string{"shop/footfall-ingest": "127.0.0.1:16"},
	}
	s, err := New(t.TempDir(), io.Discard)
	assert.NoError(t, err)

	assert.NoError(t, s.writeSettings(expected))
	written, err := os.ReadFile(s.joinPath("settings.json"))
	assert.NoError(t, err)
	assert.DeepEqual(t, "written file", string(written), goldenSettings)

	assert.NoError(t, os.WriteFile(s.joinPath("settings.json"), []byte(goldenSettings), 0o600))
	actual, err := s.readSettings()
	assert.NoError(t, err)
	assert.DeepEqual(t, "decoded settings", actual, expected)
}

// The JSON of the control socket's messages must stay stable, so that after an upgrade the new binary can stop a
// supervisor that the old binary started.
func TestGolden_ControlMessages(t *testing.T) {
	encoded, err := json.Marshal(controlRequest{Verb: verbURL, Namespace: "shop", Target: "ingest"})
	assert.NoError(t, err)
	assert.Equal(t, "request", string(encoded), `{"Verb":"url","Namespace":"shop","Part":"ingest"}`)

	var decoded controlResponse
	assert.NoError(t, json.Unmarshal([]byte(`{"Answer":"a","Error":"e"}`), &decoded))
	assert.Equal(t, "response", decoded, controlResponse{Result: "a", Error: "e"})
}
