package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/shop"
)

// demoWriteKey is the write key of the sample TrackingConfig.
const demoWriteKey = "shop-web"

// samplePrerequisitesFormat has the objects that config/samples refers to and does not define. Its arguments are the
// ClickHouse user and password.
const samplePrerequisitesFormat = `apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: clickhouse}
stringData: {username: %q, password: %q}
---
`

// demoInstructionsFormat takes the env file, the site's URL, this program, and the sandbox's directory.
const demoInstructionsFormat = `
The shop and its customers are generated. To look around:
  . %[1]s
  footfall console -n shop
  kubectl get tagdefinitions,segments -n shop -o yaml
  footfall members -n shop SEGMENT
  footfall dataset show -n shop lottery
  kubectl logs -n shop deployment/footfall-ingest
Visit the shop at %[2]s, and then:
  footfall tail -n shop
  footfall pick -n shop %[2]s
To stop, keeping the data:
  %[3]s down --dir %[4]s`

// batchWriter writes the body of a request to ingest's /v1/batch, with events that end at until.
type batchWriter func(out io.Writer, writeKey string, until time.Time) error

// RunDemo starts the sandbox in the background, applies config/samples, loads the generated data of package shop, and
// builds every object. The output of the commands that it runs goes to stdout. It is idempotent. If an import, an
// upload or a build fails, the later steps still run, and the error is returned at the end.
func (s *Sandbox) RunDemo(ctx context.Context, footfallPath string, stdout io.Writer) error {
	if err := s.UpDetached(ctx, footfallPath); err != nil && !errors.Is(err, ErrAlreadyUp) {
		return err
	}
	if err := s.applySamples(ctx); err != nil {
		return err
	}
	historyPath, err := s.ensureShopHistory()
	if err != nil {
		return err
	}
	testersPath := s.joinPath("generated-beta-testers.csv")
	if err := writeFileAtomically(testersPath, shop.WriteTesters); err != nil {
		return err
	}
	if err := s.sendShopBatches(ctx); err != nil {
		return err
	}

	// A failure does not stop the demo: the user may have added an object that cannot be built.
	var commandErrs error
	for _, argv := range [][]string{
		{
			footfallPath, "import", "-n", "shop", historyPath,
			"--user-id", "user_id", "--time", "time", "--event", "event",
		},
		{footfallPath, "upload", "-n", "shop", "beta-testers", testersPath},
		{footfallPath, "build", "-n", "shop"},
		{s.getKubectlPath(), "get", "footfall", "-n", "shop"},
	} {
		commandErrs = errors.Join(commandErrs, s.echoAndRun(ctx, argv, stdout))
	}
	siteURL, err := s.ServiceURL(ctx, "shop", siteServiceName)
	if err != nil {
		return err
	}
	s.printProgress(demoInstructionsFormat,
		quoteForShell(s.joinPath("env")), siteURL, quoteForShell(os.Args[0]), quoteForShell(s.directory))
	return commandErrs
}

// applySamples applies config/samples, with the sandbox's addresses, and waits until the Project accepts events. If
// that wait fails, it also prints the status of the Project and its Pods.
func (s *Sandbox) applySamples(ctx context.Context) error {
	stored, err := s.readSettings()
	if err != nil {
		return err
	}
	samples, err := readEmbeddedManifests("samples")
	if err != nil {
		return err
	}
	addresses := strings.NewReplacer(
		"kafka.data:9092", stored.Kafka.Broker,
		"clickhouse.data:9000", stored.ClickHouse.Native,
	)
	prerequisites := fmt.Sprintf(samplePrerequisitesFormat, clickhouse.User, stored.ClickHouse.Password)

	s.printProgress("Applying the samples in namespace shop")
	err = s.runKubectl(ctx, prerequisites+addresses.Replace(samples),
		"apply", "--namespace=shop", "--server-side", "--force-conflicts", "--filename=-")
	if err != nil {
		return err
	}
	err = s.runKubectl(ctx, "", "wait", "--namespace=shop", "--for=condition=Ready", "--timeout=2m",
		"projects.footfall.dev/shop", "trackingconfigs.footfall.dev/web")
	if err != nil {
		showStatus := []string{s.getKubectlPath(), "get", "projects.footfall.dev,pods", "-n", "shop"}
		return errors.Join(err, s.echoAndRun(ctx, showStatus, s.progress))
	}
	return nil
}

// ensureShopHistory returns the path of the shop's CSV file of events, and generates the file unless it exists. An
// existing file is reused because importing it again stores nothing, whereas a new file would add a second history.
func (s *Sandbox) ensureShopHistory() (string, error) {
	path := s.joinPath("generated-shop-history.csv")
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	s.printProgress("Generating the history of a made-up shop")
	return path, writeFileAtomically(path, func(out io.Writer) error { return shop.WriteHistory(out, time.Now()) })
}

// sendShopBatches sends to ingest the generated events that cannot be imported, because they are not track calls or
// need a page's context.
func (s *Sandbox) sendShopBatches(ctx context.Context) error {
	ingestURL, err := s.ServiceURL(ctx, "shop", "ingest")
	if err != nil {
		return err
	}
	if err := s.sendBatchOnce(ctx, ingestURL, "sign-ups", shop.WriteSignUps); err != nil {
		return err
	}
	if err := s.sendBatchOnce(ctx, ingestURL, "lottery-reports", shop.WriteLotteryReports); err != nil {
		return err
	}
	return s.sendBatchOnce(ctx, ingestURL, "page-views", shop.WriteLandingPageViews)
}

// sendBatchOnce posts the batch called name, unless a marker file shows that it was sent. The marker is needed because
// duplicates are dropped only for a limited time.
func (s *Sandbox) sendBatchOnce(ctx context.Context, ingestURL, name string, writeBatch batchWriter) error {
	markerPath := s.joinPath("sent-" + name)
	if _, err := os.Stat(markerPath); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.printProgress("Sending its customers' %s to ingest", name)
	var batch bytes.Buffer
	if err := writeBatch(&batch, demoWriteKey, time.Now()); err != nil {
		return err
	}
	if err := postBatch(ctx, ingestURL, &batch); err != nil {
		return fmt.Errorf("sending %s: %w", name, err)
	}
	return os.WriteFile(markerPath, nil, 0o600)
}

// postBatch sends batch to the ingest worker's /v1/batch. Any status other than 200 is an error.
func postBatch(ctx context.Context, ingestURL string, batch io.Reader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, ingestURL+"/v1/batch", batch)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("ingest answered %s: %s", response.Status, body)
	}
	return err
}

// echoAndRun prints argv as a shell command, and runs it as the sandbox's administrator with its output on stdout.
func (s *Sandbox) echoAndRun(ctx context.Context, argv []string, stdout io.Writer) error {
	programName := filepath.Base(argv[0])
	words := []string{programName}
	for _, arg := range argv[1:] {
		words = append(words, quoteForShell(arg))
	}
	s.printProgress("\n$ %s", strings.Join(words, " "))

	cmd := s.newAdminCommand(ctx, argv[0], argv[1:]...)
	cmd.Stdout = stdout
	cmd.Stderr = s.progress
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s %s: %w", programName, argv[1], err)
	}
	return nil
}
