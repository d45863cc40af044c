package rules

import "runtime/debug"

// limits bounds the work and the memory of rule matching.
type limits struct {
	// maxBatchBytes limits the events in one batch, unless they all have one commit timestamp.
	maxBatchBytes int
	// maxReloadBytes limits what one statement returns when people's stored events are read again. It also limits the
	// events that are read again for one person in each setAsideDuration, each counted as at least cep.SmallEventBytes.
	maxReloadBytes int
	// maxExcessBytes limits the buffered events of all people, counting each event's size beyond cep.SmallEventBytes.
	maxExcessBytes int
}

// newDefaultLimits returns the limits of a worker. maxExcessBytes is a third of GOMEMLIMIT.
func newDefaultLimits() limits {
	// A negative argument only reads the limit.
	memoryLimitBytes := debug.SetMemoryLimit(-1)
	return limits{maxBatchBytes: 128 << 20, maxReloadBytes: 256 << 20, maxExcessBytes: int(memoryLimitBytes / 3)}
}
