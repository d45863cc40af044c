package window

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/test/assert"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func newFingerprint(messageID int) event.Fingerprint {
	return (&event.Event{MessageID: strconv.Itoa(messageID)}).Fingerprint()
}

func TestBloomFilter_FalsePositiveRateWhenFull(t *testing.T) {
	var filter bloomFilter
	for i := range minGenerationCapacity {
		filter.add(newFingerprint(i), noon)
	}
	falsePositives := 0
	for i := range 1_000_000 {
		if filter.mayContain(newFingerprint(-1-i), noon) {
			falsePositives++
		}
	}
	assert.AtMost(t, "false positives in a million", falsePositives, 125)
}

// endGeneration makes the next key go to a new generation, which would otherwise take a million keys. One time in ten
// it marks the newest generation as full. Otherwise it appends a small generation, because allocating hundreds of
// full-size ones takes seconds.
func endGeneration(filter *bloomFilter, random *rand.Rand) {
	if random.IntN(10) == 0 {
		newest := filter.newestGeneration()
		newest.keyCount = newest.capacity
		return
	}
	const capacity = 1 << 14
	small := &generation{
		blocks:        make([]block, capacity*bitsPerKey/bitsPerBlock),
		capacity:      capacity,
		maxReceivedAt: filter.newestGeneration().maxReceivedAt,
	}
	filter.generations = append(filter.generations, small)
}

func TestBloomFilter_ExpiresWithoutFalseNegatives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var filter bloomFilter
	// model holds the latest time with which each fingerprint was added.
	model := map[event.Fingerprint]time.Time{}
	now := noon
	var presentCount, expiredCount, falsePositives int
	for step := range 200_000 {
		now = now.Add(time.Second)
		fingerprint := newFingerprint(random.IntN(1 << 14))
		receivedAt := now.Add(-time.Duration(random.IntN(9000)) * time.Second)
		lastAdded, wasAdded := model[fingerprint]
		mayContain := filter.mayContain(fingerprint, receivedAt)

		isPresent := wasAdded && !lastAdded.Before(receivedAt)
		isLongExpired := lastAdded.Before(filter.expiredBefore.Add(-6 * time.Hour))
		if isPresent {
			presentCount++
			if !mayContain {
				t.Fatalf("step %d: false negative since %v for a fingerprint of %v", step, receivedAt, lastAdded)
			}
		} else if isLongExpired && !receivedAt.Before(filter.expiredBefore) {
			expiredCount++
			if mayContain {
				falsePositives++
			}
		}

		filter.add(fingerprint, receivedAt)
		if receivedAt.After(lastAdded) {
			model[fingerprint] = receivedAt
		}
		if random.IntN(1000) == 0 {
			endGeneration(&filter, random)
			filter.expireBefore(now.Add(-2 * time.Hour))
		}
	}
	assert.AtLeast(t, "lookups of present fingerprints", presentCount, 1000)
	assert.AtLeast(t, "lookups of expired fingerprints", expiredCount, 1000)
	assert.AtMost(t, "expired fingerprints that were still found", falsePositives, expiredCount/4)
}

func TestBloomFilter_RetriesUseNoCapacity(t *testing.T) {
	var filter bloomFilter
	for i := range minGenerationCapacity + 1 {
		filter.add(newFingerprint(i%256), noon)
	}
	assert.Equal(t, "generations", len(filter.generations), 1)
}
