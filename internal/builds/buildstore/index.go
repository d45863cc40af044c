package buildstore

import (
	"math/rand/v2"
	"time"
)

// Entry holds an object's latest result, and its latest result with no Error. Either may be zero.
type Entry struct{ Latest, LastSuccess Result }

// Index has an Entry for each object that has a result, unless the object has been deleted since.
type Index map[Ref]Entry

// Record makes result the latest of its object. It changes only the in-memory index.
func (index Index) Record(result Result) {
	entry := index[result.Ref]
	entry.Latest = result
	if result.Error == "" {
		entry.LastSuccess = result
	}
	index[result.Ref] = entry
}

// LastRunID returns the id of the latest run (one execution of the build Job) in the index, or 0 if it is empty.
func (index Index) LastRunID() uint64 {
	var lastRunID uint64
	for _, entry := range index {
		lastRunID = max(lastRunID, entry.Latest.RunID)
	}
	return lastRunID
}

// NewRunID returns the id for a run that starts at now. It is about that time in Unix nanoseconds, but is greater than
// LastRunID even if this node's clock is slow. A random part keeps concurrent runs apart.
func (index Index) NewRunID(now time.Time) uint64 {
	return max(uint64(now.UnixNano()), index.LastRunID()) + 1 + rand.Uint64N(1e6)
}
