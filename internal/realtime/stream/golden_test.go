package stream

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// A saved checkpoint is keyed by its name and by a partition of this hash of the person.
func TestGolden_CheckpointKey(t *testing.T) {
	assert.Equal(t, "name", RulesCheckpoint, "rules")
	shard := Shard{Partitions: []int{1, 3}, PartitionCount: 4}
	assert.Equal(t, "condition", shard.BuildFilterSQL("person"), "cityHash64(person) % 4 IN [1, 3]")
}
