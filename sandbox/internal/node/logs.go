package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"time"

	"footfall.dev/footfall/sandbox/internal/process"
)

const logFollowInterval = 100 * time.Millisecond

// logOptions holds the supported flags of kubectl logs.
type logOptions struct {
	follow     bool
	previous   bool
	tailLines  int
	limitBytes int
}

// parseLogOptions parses the query of a request for logs. An absent limit becomes math.MaxInt. The options that need
// timestamps are an error.
func parseLogOptions(query url.Values) (logOptions, error) {
	if query.Has("sinceSeconds") || query.Has("sinceTime") || query.Has("timestamps") {
		return logOptions{}, errors.New("the sandbox's logs have no timestamps: " +
			"omit --since, --since-time and --timestamps")
	}
	options := logOptions{
		follow:     query.Get("follow") == "true",
		previous:   query.Get("previous") == "true",
		tailLines:  math.MaxInt,
		limitBytes: math.MaxInt,
	}
	for name, target := range map[string]*int{"tailLines": &options.tailLines, "limitBytes": &options.limitBytes} {
		if !query.Has(name) {
			continue
		}
		value, err := strconv.Atoi(query.Get(name))
		if err != nil {
			return logOptions{}, fmt.Errorf("%s: %w", name, err)
		}
		*target = value
	}
	return options, nil
}

// serveLogs writes the log of the container's current run (one start of its process), or of the previous run. With the
// follow option, it keeps writing until the process exits or the client disconnects.
func (r *podRunner) serveLogs(w http.ResponseWriter, request *http.Request) error {
	options, err := parseLogOptions(request.URL.Query())
	if err != nil {
		return err
	}
	state := r.copyState()
	runIndex := state.RestartCount
	if options.previous {
		runIndex = state.previousRunIndex()
		if runIndex < 0 {
			return fmt.Errorf("container %s has no previous run", state.Name)
		}
	} else if state.process == nil && state.lastTermination() == nil {
		return fmt.Errorf("container %s is waiting to start", state.Name)
	}

	file, err := os.Open(r.getLogPath(runIndex))
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	content, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	var log io.Reader = bytes.NewReader(process.GetLastLines(content, options.tailLines))
	if options.follow && !options.previous && state.process != nil {
		log = io.MultiReader(log, &followReader{ctx: request.Context(), file: file, writerDone: state.process.Done()})
	}
	// The client may disconnect at any time.
	_, _ = io.Copy(flushWriter{response: w}, io.LimitReader(log, int64(options.limitBytes)))
	return nil
}

// followReader is a reader of a file that a process is appending to. At the end of the file it waits for more data, and
// it returns io.EOF only after writerDone is closed.
type followReader struct {
	ctx        context.Context
	file       io.Reader
	writerDone <-chan struct{}
}

func (f *followReader) Read(buffer []byte) (int, error) {
	for {
		n, err := f.file.Read(buffer)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		select {
		case <-f.ctx.Done():
			return 0, f.ctx.Err()
		case <-f.writerDone:
			return f.file.Read(buffer)
		case <-time.After(logFollowInterval):
		}
	}
}

// flushWriter is a writer that flushes response after each write.
type flushWriter struct{ response http.ResponseWriter }

func (f flushWriter) Write(data []byte) (int, error) {
	n, err := f.response.Write(data)
	if err != nil {
		return n, err
	}
	return n, http.NewResponseController(f.response).Flush()
}
