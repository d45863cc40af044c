//go:build slow

package bench

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/validation"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/stack"
	"footfall.dev/footfall/test/toolbox"
)

const (
	funnelRuleSpec  = "steps: [{name: a, event: pv}, {name: b, event: cart}, {name: c, event: buy}]\nwithin: 24h"
	absenceRuleSpec = `steps: [{name: a, event: cart}, {name: b, event: buy, follows: NotFollowedBy}]
within: 1h
afterMatch: NoSkip`
	adjacentRuleSpec = `steps: [{name: a, event: cart}, {name: b, event: buy, follows: Next}]
within: 30m
afterMatch: NoSkip`
)

// logEvent is one event of the log that the rule engines process.
type logEvent struct {
	person, name, properties string
	timestampMillis          int64
}

// loadTaobaoLog returns the events of the Taobao data set, a real shop's behavior log, in order of time. At full scale
// there are twelve copies of each event, and each copy of the log has distinct people.
func loadTaobaoLog(b *testing.B) (events []logEvent) {
	file, err := os.Open(shared.RequirePath(b, "data/taobao.csv.gz"))
	assert.NoError(b, err)
	defer func() { _ = file.Close() }()
	reader, err := gzip.NewReader(file)
	assert.NoError(b, err)
	content, err := io.ReadAll(reader)
	assert.NoError(b, err)
	for line := range strings.Lines(string(content)) {
		var person, item, category, name string
		var unixSeconds int64
		_, err := fmt.Sscan(strings.ReplaceAll(line, ",", " "), &person, &item, &category, &name, &unixSeconds)
		// The file is the head of a larger one, so its last line may be truncated.
		if err != nil || !strings.HasSuffix(line, "\n") {
			continue
		}
		for copyIndex := range applyScale(12) {
			events = append(events, logEvent{
				person:          fmt.Sprint(person, "-", copyIndex),
				name:            name,
				properties:      fmt.Sprintf(`{"item":%s,"category":%s}`, item, category),
				timestampMillis: unixSeconds * 1000,
			})
		}
	}
	slices.SortStableFunc(events, func(x, y logEvent) int { return cmp.Compare(x.timestampMillis, y.timestampMillis) })
	return events
}

// compileRules compiles the YAML specs of CEPRules.
func compileRules(b *testing.B, specs ...string) (rules []*cep.Rule) {
	var manifests []string
	for i, spec := range specs {
		manifests = append(manifests, stack.FormatManifest("CEPRule", fmt.Sprint("rule-", i), spec))
	}
	parsed, err := validation.ReadConfig(b.Context(), "-", strings.NewReader(strings.Join(manifests, "---\n")))
	assert.NoError(b, err)
	for _, entry := range parsed.Rules {
		rule, err := cep.Compile(entry, nil, time.UTC)
		assert.NoError(b, err)
		rules = append(rules, rule)
	}
	return rules
}

// readProcessCPUTime returns the user and system CPU time that this process has used.
func readProcessCPUTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// runEngine adds events to an engine with rules, and collects the matches after every eventsPerAdvance events. cpuTime
// is that of the whole process, so it includes the garbage collector.
func runEngine(events []logEvent, eventsPerAdvance int, rules ...*cep.Rule) (matchCount int, cpuTime time.Duration) {
	runtime.GC()
	startCPUTime := readProcessCPUTime()
	engine := new(cep.Engine).WithRules(rules...)
	var matches []cep.Match
	var lastEvictionMillis int64
	event := &cep.Event{}
	for i, entry := range events {
		event.Position = cep.Position{TimestampMillis: entry.timestampMillis, ReceivedAtNanos: int64(i)}
		event.Name = entry.name
		event.Properties = entry.properties
		binary.LittleEndian.PutUint32(event.Fingerprint[:], uint32(i))
		engine.Add(entry.person, event)
		if i%eventsPerAdvance != 0 {
			continue
		}
		now := time.UnixMilli(entry.timestampMillis)
		matches = engine.Advance(matches[:0], now)
		matchCount += len(matches)
		if entry.timestampMillis-lastEvictionMillis > time.Hour.Milliseconds() {
			lastEvictionMillis = entry.timestampMillis
			engine.EvictBefore(now)
		}
	}
	matchCount += len(engine.Advance(nil, cep.EndOfTime))
	return matchCount, readProcessCPUTime() - startCPUTime
}

// runFlink runs testdata/flink/FlinkBaseline.java on events. It returns one line for each of that program's patterns,
// with the match count and the CPU time in nanoseconds.
func runFlink(b *testing.B, events []logEvent) []string {
	toolbox.RequireProgram(b, "javac", "default-jdk-headless")
	installDirectory := toolbox.InstallCached(b, "flink", os.DirFS("testdata/flink"),
		toolbox.RequireProgram(b, "mvn", "maven"), "--batch-mode", "-DoutputDirectory=libs",
		"org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies")
	var input bytes.Buffer
	for _, event := range events {
		fmt.Fprintln(&input, event.person, event.name, event.timestampMillis)
	}
	workDirectory := b.TempDir()
	inputPath := filepath.Join(workDirectory, "log")
	outputPath := filepath.Join(workDirectory, "results")
	assert.NoError(b, os.WriteFile(inputPath, input.Bytes(), 0o600))
	classPath := filepath.Join(installDirectory, "libs/*") + ":" + workDirectory
	toolbox.RunCommand(b, exec.CommandContext(b.Context(), "javac", "-cp", classPath, "-d", workDirectory,
		filepath.Join(installDirectory, "FlinkBaseline.java")))
	toolbox.RunCommand(b, exec.CommandContext(b.Context(), "java", "-Xmx4g", "-XX:+UseParallelGC", "-cp", classPath,
		"FlinkBaseline", inputPath, outputPath))
	output, err := os.ReadFile(outputPath)
	assert.NoError(b, err)
	return slices.Collect(strings.Lines(string(output)))
}

// BenchmarkFlink runs Footfall's engine and Flink CEP in process on the same log, and compares events per CPU-second.
func BenchmarkFlink(b *testing.B) {
	events := loadTaobaoLog(b)
	flinkResults := runFlink(b, events)
	fmt.Printf("\nEvents per CPU-second, on %d events\n", len(events))
	fmt.Printf("  %-44s %8s %12s %12s\n", "", "matches", "Flink CEP", "Footfall")
	// The patterns are in the same order as in FlinkBaseline.java.
	for i, pattern := range []struct{ name, spec string }{
		{"pv, cart, buy; NoSkip", funnelRuleSpec + "\nafterMatch: NoSkip"},
		{"pv, cart, buy; SkipPastLastEvent", funnelRuleSpec},
		{"cart, and no buy", absenceRuleSpec},
		{"cart, next buy", adjacentRuleSpec},
	} {
		var flinkMatchCount int
		var flinkCPUTime time.Duration
		_, err := fmt.Sscan(flinkResults[i], &flinkMatchCount, &flinkCPUTime)
		assert.NoError(b, err)
		matchCount, cpuTime := runEngine(events, 1, compileRules(b, pattern.spec)...)
		assert.Equal(b, "matches of "+pattern.name, matchCount, flinkMatchCount)
		eventCount := float64(len(events))
		fmt.Printf("  %-44s %8d %12.0f %12.0f %6.0f x\n", pattern.name, matchCount,
			eventCount/flinkCPUTime.Seconds(), eventCount/cpuTime.Seconds(), float64(flinkCPUTime)/float64(cpuTime))
	}
}

// BenchmarkManyRules compares one rule with a hundred that all read carts and purchases, each with its own condition.
func BenchmarkManyRules(b *testing.B) {
	const categoriesPerRule = 52_000
	events := loadTaobaoLog(b)
	var specs []string
	for i := range 100 {
		specs = append(specs, fmt.Sprintf(`within: 1h
steps:
- {name: a, event: cart, where: "properties.category >= %d && properties.category < %d"}
- {name: b, event: buy, follows: NotFollowedBy, where: properties.item == a.properties.item}`,
			i*categoriesPerRule, (i+1)*categoriesPerRule))
	}
	rules := compileRules(b, specs...)
	newVariant := func(name string, rules ...*cep.Rule) variant {
		return variant{name: name, run: func() time.Duration {
			_, cpuTime := runEngine(events, 1000, rules...)
			return cpuTime
		}}
	}
	compareVariants(fmt.Sprintf("The engine's CPU time on %d events", len(events)), 3,
		newVariant("1 rule", rules[50]), newVariant("100 rules", rules...))
}

// BenchmarkPartialMatchMemory measures the heap when every person has one cart, with 100 bytes of properties, whose
// deadline has not passed.
func BenchmarkPartialMatchMemory(b *testing.B) {
	readHeapBytes := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	engine := new(cep.Engine).WithRules(compileRules(b, absenceRuleSpec)...)
	personCount := applyScale(1_000_000)
	heapBefore := readHeapBytes()
	for i := range personCount {
		engine.Add(fmt.Sprint("user:", i), &cep.Event{
			Position:   cep.Position{TimestampMillis: int64(i)},
			MessageID:  fmt.Sprintf("%036d", i),
			Name:       "cart",
			Properties: fmt.Sprintf(`{"sku":"%090d"}`, i),
		})
	}
	bytesPerPerson := (readHeapBytes() - heapBefore) / float64(personCount)
	fmt.Printf("\nA million people with a partial match take %.0f MiB\n", bytesPerPerson*1e6/(1<<20))
	assert.Equal(b, "match count", len(engine.Advance(nil, cep.EndOfTime)), personCount)
}
