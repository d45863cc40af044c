//go:build slow

package bench

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// clockTicksPerSecond is the unit of the CPU times in /proc/PID/stat.
const clockTicksPerSecond = 100

// resourceUsage is what a component of the sandbox has used since it started.
type resourceUsage struct {
	cpuSeconds           float64
	peakMiB, residentMiB int
}

var (
	// roleArgument finds the role in a Pod's /proc/PID/cmdline.
	roleArgument = regexp.MustCompile("\x00(operator|ingest|window|api|rules|dispatch)\x00")
	// memoryLines finds the peak and the current resident KiB in /proc/PID/status.
	memoryLines = regexp.MustCompile(`VmHWM:\s*(\d+) kB\s*VmRSS:\s*(\d+)`)
)

// readResourceUsage returns the usage of each server, of the operator, and of each worker role in namespace, by
// component name. The empty namespace selects the workers of every namespace. Benchmarks compare CPU time because,
// unlike elapsed time, it hardly depends on what else the machine is doing.
func readResourceUsage(namespace string) map[string]resourceUsage {
	totals := map[string]resourceUsage{}
	procDirectories, _ := filepath.Glob("/proc/[0-9]*")
	for _, procDirectory := range procDirectories {
		component, usage := readProcessUsage(procDirectory, namespace)
		if component == "" {
			continue
		}
		total := totals[component]
		total.cpuSeconds += usage.cpuSeconds
		total.peakMiB += usage.peakMiB
		total.residentMiB += usage.residentMiB
		totals[component] = total
	}
	return totals
}

// readProcessUsage returns the usage of the process at procDirectory, and its component, which it derives from the
// working directory. component is empty for a process that is not measured, or has exited.
func readProcessUsage(procDirectory, namespace string) (component string, usage resourceUsage) {
	readProcFile := func(name string) string {
		content, _ := os.ReadFile(filepath.Join(procDirectory, name))
		return string(content)
	}
	workingDirectory, _ := os.Readlink(filepath.Join(procDirectory, "cwd"))
	relativePath, isInSandbox := strings.CutPrefix(workingDirectory, sandbox.Dir)
	if !isInSandbox {
		return "", usage
	}
	stat := strings.Fields(readProcFile("stat"))
	memory := memoryLines.FindStringSubmatch(readProcFile("status"))
	if memory == nil {
		return "", usage
	}
	usage.peakMiB = parseInt(memory[1]) >> 10
	usage.residentMiB = parseInt(memory[2]) >> 10
	userAndSystemTicks := stat[13:15]

	component, _, _ = strings.Cut(strings.TrimPrefix(relativePath, "/"), "/")
	switch component {
	case "":
		// This is the sandbox's supervisor. Its cutime and cstime are those of the children that it has reaped.
		component = "exited Pods"
		userAndSystemTicks = stat[15:17]
		usage.peakMiB = 0
	case "pods":
		role := roleArgument.FindStringSubmatch(readProcFile("cmdline"))
		if role == nil || role[1] != "operator" && !strings.Contains(relativePath, namespace) {
			return "", usage
		}
		component = role[1]
	}
	usage.cpuSeconds = float64(parseInt(userAndSystemTicks[0])+parseInt(userAndSystemTicks[1])) / clockTicksPerSecond
	return component, usage
}

// parseInt parses a decimal integer. It returns 0 if digits is not one.
func parseInt(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// measureCPUSeconds returns the CPU time that each component uses while work runs.
func measureCPUSeconds(namespace string, work func()) map[string]float64 {
	before := readResourceUsage(namespace)
	work()
	cpuSeconds := map[string]float64{}
	for component, usage := range readResourceUsage(namespace) {
		cpuSeconds[component] = usage.cpuSeconds - before[component].cpuSeconds
	}
	return cpuSeconds
}

// printResourceUsage prints a table with two values for each component. The first, in the column named heading, is the
// CPU-seconds used since the reading before, divided by divisor. The second is the peak memory. If before is nil, the
// CPU time counts from the start of each process.
func printResourceUsage(namespace string, before map[string]resourceUsage, heading string, divisor float64) {
	after := readResourceUsage(namespace)
	fmt.Printf("  %-12s %34s %10s\n", "", heading, "peak MiB")
	for _, component := range slices.Sorted(maps.Keys(after)) {
		cpuSeconds := after[component].cpuSeconds - before[component].cpuSeconds
		fmt.Printf("  %-12s %34.2f %10d\n", component, cpuSeconds/divisor, after[component].peakMiB)
	}
}
