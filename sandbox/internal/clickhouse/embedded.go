package clickhouse

import (
	"fmt"
	"os"
	"runtime"

	"github.com/ebitengine/purego"
)

// libraryVariable is the environment variable with the path of libchdb.so. It is set only in the child process.
const libraryVariable = "FOOTFALL_SANDBOX_LIBCHDB"

// listenQuery opens the ports and then never finishes, because the library listens only while a query runs.
const listenQuery = `SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP;
SELECT sleep(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null`

// RunIfRequested runs ClickHouse, and never returns, if this process is a child that Start created. Otherwise it does
// nothing. Start creates that child by executing the current program again, so every program that uses Start must call
// RunIfRequested before anything else.
func RunIfRequested() {
	if libraryPath := os.Getenv(libraryVariable); libraryPath != "" {
		fmt.Fprintln(os.Stderr, runEmbeddedServer(libraryPath))
		os.Exit(1)
	}
}

// runEmbeddedServer runs ClickHouse in this process. It returns only on failure.
func runEmbeddedServer(libraryPath string) error {
	library, err := purego.Dlopen(libraryPath, purego.RTLD_NOW)
	if err != nil {
		return fmt.Errorf("loading %s: %w", libraryPath, err)
	}
	var (
		setSignalHandlersEnabled func(enabled int32)
		runCommandLine           func(argc int32, argv []*byte) (result uintptr)
		getResultError           func(result uintptr) string
	)
	purego.RegisterLibFunc(&setSignalHandlersEnabled, library, "chdb_set_signal_handlers_enabled")
	purego.RegisterLibFunc(&runCommandLine, library, "chdb_query_cmdline")
	purego.RegisterLibFunc(&getResultError, library, "chdb_result_error")

	args := []string{"clickhouse", "--config-file=config.xml", "--log-level=warning", "--query=" + listenQuery}
	var argv []*byte
	for _, arg := range args {
		cString := []byte(arg + "\x00")
		argv = append(argv, &cString[0])
	}
	// The library's signal handlers would replace those of the Go runtime.
	setSignalHandlersEnabled(0)
	result := runCommandLine(int32(len(argv)), argv)
	runtime.KeepAlive(argv)
	return fmt.Errorf("ClickHouse stopped: %s", getResultError(result))
}
