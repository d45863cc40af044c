//go:build slow

package e2e

import (
	"context"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

// Every client library in testdata/clients makes the same six calls. selectCallsSQL, followed by the quoted name of a
// source (a TrackingConfig), returns the rows that they stored.
const (
	selectCallsSQL = `
		SELECT type, user_id, page = '/home', page = 'Cart', JSONExtractRaw(properties, 'total'),
			JSONExtractString(properties, 'plan'), traits
		FROM events WHERE NOT bot AND abs(dateDiff('minute', timestamp, now())) < 15 AND source = `
	expectedPageRow  = "page\tzoë\t1\t0\t\t\t{}\n"
	expectedCallRows = "alias\tzoë\t0\t0\t\t\t{}\n" +
		"group\tzoë\t0\t0\t\tteam\t{}\n" +
		"identify\tzoë\t0\t0\t\t\t{\"plan\":\"pro\"}\n" +
		expectedPageRow +
		"screen\tzoë\t0\t1\t\t\t{}\n" +
		"track\tzoë\t0\t0\t9.5\t\t{}"
)

// The calls of each third-party tracking library are stored as the expected events, and none is rejected.
func TestIngest_ThirdPartyClientLibraries(t *testing.T) {
	t.Parallel()
	parent := sandbox.CreateProject(t)
	for writeKey, sendCalls := range map[string]func(t *testing.T, p *stack.Project, writeKey string){
		"segment": sendFromNode,
		"rudder":  sendFromNode,
		"next":    sendFromBrowser,
		"python":  sendFromPython,
		"kotlin":  sendFromKotlin,
	} {
		t.Run(writeKey, func(t *testing.T) {
			p := parent.WithTest(t)
			addPublicSource(t, p, writeKey, "")
			sendCalls(t, p, writeKey)
			expected := expectedCallRows
			if writeKey == "kotlin" {
				// The Kotlin library has no page call.
				expected = strings.Replace(expected, expectedPageRow, "", 1)
			}
			p.WaitForSQL(selectCallsSQL+"'"+writeKey+"' ORDER BY type", expected)
		})
	}
	assert.Equal(t, "refusals", parent.RunSQL("SELECT source, reason, detail FROM refusals"), "")
}

// installNodeClients installs the JavaScript client libraries and their scripts in the user's cache, and returns that
// directory.
func installNodeClients(t *testing.T) (directory string) {
	return toolbox.InstallNodePackages(t, "node-clients", os.DirFS("testdata/clients/node"))
}

// startDenyingProxy returns the URL of an HTTP proxy that fails the test on any request.
func startDenyingProxy(t *testing.T) *url.URL {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the client library sent a request to %s", r.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(proxy.Close)
	return &url.URL{Scheme: "http", Host: proxy.Listener.Addr().String()}
}

// newClientCommand returns a command that uses a denying proxy for every host except 127.0.0.1.
func newClientCommand(t *testing.T, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), 2*assert.DefaultTimeout)
	t.Cleanup(cancel)
	proxyURL := startDenyingProxy(t).String()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"),
		"http_proxy=" + proxyURL, "https_proxy=" + proxyURL, "no_proxy=127.0.0.1",
	}
	return cmd
}

// sendFromNode makes the calls with the Node script that is named after writeKey. It also waits until all six events
// are stored, none with a user agent.
func sendFromNode(t *testing.T, p *stack.Project, writeKey string) {
	node := toolbox.RequireProgram(t, "node", "nodejs")
	script := filepath.Join(installNodeClients(t), writeKey+".js")
	toolbox.RunCommand(t, newClientCommand(t, node, script, p.WorkerURL("ingest"), writeKey))
	p.WaitForSQL(
		"SELECT count(), countIf(JSONHas(context, 'userAgent')) FROM events WHERE source = '"+writeKey+"'", "6\t0")
}

// sendFromBrowser makes the calls from a page in Chromium. It also checks that a source rejects a page whose origin it
// does not list, and that the stored event has the browser's name and the campaign.
func sendFromBrowser(t *testing.T, p *stack.Project, writeKey string) {
	directory := installNodeClients(t)
	site := httptest.NewServer(http.FileServer(http.Dir(directory)))
	defer site.Close()
	addPublicSource(t, p, "other-origin", `origins: ["https://shop.example"]`)
	p.Patch("source/"+writeKey, `origins: ["`+site.URL+`"]`)
	assert.WaitUntilEqual(t, http.StatusForbidden, func() int {
		return postEmptyBatch(p, writeKey, "Origin", "https://shop.example")
	})

	visitSite := func(key string) string {
		return browser.RunScript(t, filepath.Join(directory, "next.js"), site.URL, p.WorkerURL("ingest"), key)
	}
	assert.Equal(t, "responses to an unlisted origin", visitSite("other-origin"), strings.Repeat("status 403\n", 6))
	assert.Equal(t, "responses to a listed origin", visitSite(writeKey), strings.Repeat("status 200\n", 6))
	p.WaitForSQL(`
		SELECT source, JSONExtractString(context, 'browser', 'name'), JSONExtractString(context, 'campaign', 'name')
		FROM events WHERE source IN ('next', 'other-origin') AND event = 'Paid'`, "next\tChrome\tspring")
}

// sendFromPython installs the Python client library in the user's cache, and makes the calls with it.
func sendFromPython(t *testing.T, p *stack.Project, writeKey string) {
	python := toolbox.RequireProgram(t, "python3", "python3")
	toolbox.RequireProgram(t, "pip3", "python3-pip")
	// Compiled packages work with one version of Python, so the version is part of the cache key.
	version := strings.Fields(toolbox.RunCommand(t, exec.Command(python, "--version")))[1]
	directory := toolbox.InstallCached(t, "python-"+version+"-client", os.DirFS("testdata/clients/python"),
		python, "-m", "pip", "install", "--target", ".", "--requirement", "requirements.txt")
	script := filepath.Join(directory, "send.py")
	toolbox.RunCommand(t, newClientCommand(t, python, script, p.WorkerURL("ingest"), writeKey))
}

// sendFromKotlin makes the calls with the Kotlin library, through a TLS proxy in front of ingest, because the library
// supports only HTTPS. The JVM runs until the test ends, since the library flushes in the background. It
// first checks that the library uploads to ingest even if its first fetch of the settings fails.
func sendFromKotlin(t *testing.T, p *stack.Project, writeKey string) {
	toolbox.RequireProgram(t, "javac", "default-jdk-headless")
	directory := toolbox.InstallCached(t, "kotlin-client", os.DirFS("testdata/clients/kotlin"),
		toolbox.RequireProgram(t, "mvn", "maven"), "--batch-mode", "-DoutputDirectory=libs",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
	ingestURL, err := url.Parse(p.WorkerURL("ingest"))
	assert.NoError(t, err)
	tlsProxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(ingestURL))
	t.Cleanup(tlsProxy.Close)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: tlsProxy.Certificate().Raw})
	certificatePath := p.WriteTempFile("proxy.pem", string(certificate))
	trustStorePath := certificatePath + ".p12"
	toolbox.RunCommand(t, exec.Command("keytool", "-importcert", "-noprompt",
		"-file", certificatePath, "-keystore", trustStorePath, "-storepass", "public"))

	denyingProxy := startDenyingProxy(t)
	host := tlsProxy.Listener.Addr().String()
	javaArgs := []string{
		// With an empty hosts file, the JVM can resolve no name even if it ignores the proxy.
		"-Djdk.net.hosts.file=" + p.WriteTempFile("hosts", ""),
		"-Dhttps.proxyHost=" + denyingProxy.Hostname(), "-Dhttps.proxyPort=" + denyingProxy.Port(),
		"-Djavax.net.ssl.trustStore=" + trustStorePath, "-Djavax.net.ssl.trustStorePassword=public",
		"-XX:TieredStopAtLevel=1", "-cp", filepath.Join(directory, "libs", "*"),
		filepath.Join(directory, "Send.java"), host, writeKey,
	}
	offlineOutput := toolbox.RunCommand(t, newClientCommand(t, "java", append(javaArgs, "offline")...))
	assert.Contains(t, offlineOutput, "upload to https://"+host+"/v1/b\n")

	cmd := newClientCommand(t, "java", javaArgs...)
	cmd.Stdout = t.Output()
	cmd.Stderr = t.Output()
	stdin, err := cmd.StdinPipe()
	assert.NoError(t, err)
	assert.NoError(t, cmd.Start())
	t.Cleanup(func() {
		assert.Equal(t, "error from closing the JVM's input", stdin.Close(), nil)
		assert.Equal(t, "exit error of the JVM", cmd.Wait(), nil)
	})
}
