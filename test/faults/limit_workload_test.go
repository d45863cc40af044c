//go:build slow

package faults

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/ingest/tracking"
)

// The documented limits that no package exports.
const (
	maxIDsPerPerson  = 1000
	maxKeysPerObject = 2000
	maxNestingDepth  = 32
	maxJSONValues    = 400_000
	// An identify call whose user id is longer than maxShortIDBytes may have maxTraitsOfLongID traits.
	maxShortIDBytes   = 256
	maxTraitsOfLongID = 32
)

// baseBytesPerSender is roughly how much one sender sends at scale 1.
const baseBytesPerSender = 1 << 20

// senderShape describes the messages of one person. Each field is either ordinary or at a documented limit.
type senderShape struct {
	index int
	// idBytes is the length of the user id and of each anonymous id.
	idBytes int
	// hasManyIDs gives each message a new anonymous id, until the person has maxIDsPerPerson ids.
	hasManyIDs bool
	// keyCount is the number of properties in a track call and, if the id's length allows, of traits in an identify
	// call.
	keyCount int
	// hasNewKeys gives each message keys that no earlier message had.
	hasNewKeys bool
	depth      int
	// valueBytes is the length of the property sku and of the trait plan, which the Project's objects read.
	valueBytes int
	// maxBatchSize is the number of messages in one request, if the limits of a request allow it.
	maxBatchSize int
}

// drawSenderShapes returns count shapes. In each, every field is at its limit with probability 1/2.
func drawSenderShapes(random *rand.Rand, count int) []senderShape {
	choose := func(ordinary, limit int) int { return []int{ordinary, limit}[random.IntN(2)] }
	var shapes []senderShape
	for i := range count {
		shapes = append(shapes, senderShape{
			index:        i,
			idBytes:      choose(36, choose(maxShortIDBytes, event.MaxIDBytes)),
			hasManyIDs:   random.IntN(2) == 1,
			keyCount:     choose(4, maxKeysPerObject),
			hasNewKeys:   random.IntN(2) == 1,
			depth:        choose(2, maxNestingDepth),
			valueBytes:   choose(8, event.MaxBytes*3/4),
			maxBatchSize: choose(100, tracking.MaxMessages),
		})
	}
	return shapes
}

// formatID returns an id of idBytes bytes that is unique to the sender, prefix and number.
func (s senderShape) formatID(prefix string, number int) string {
	id := fmt.Sprintf("%s-%d-%d-", prefix, s.index, number)
	return id + strings.Repeat("x", s.idBytes-len(id))
}

// formatObject returns the keyCount traits or properties of the message at messageIndex. The long value is under
// valueKey.
func (s senderShape) formatObject(messageIndex, keyCount int, valueKey string) string {
	var object strings.Builder
	fmt.Fprintf(&object, `{%q:"%d%s","nested":`, valueKey, messageIndex/3, strings.Repeat("v", s.valueBytes))
	object.WriteString(strings.Repeat(`{"a":`, s.depth-1) + "1" + strings.Repeat("}", s.depth-1))
	keyPrefix := "k"
	if s.hasNewKeys {
		keyPrefix = fmt.Sprintf("k%d_", messageIndex)
	}
	for i := range keyCount - 2 {
		fmt.Fprintf(&object, `,"%s%d":1`, keyPrefix, i)
	}
	return object.String() + "}"
}

// formatMessage returns the sender's message at messageIndex. The messages repeat in threes: an identify call, and then
// the two events of the rule.
func (s senderShape) formatMessage(messageIndex int) string {
	deviceIndex := 0
	if s.hasManyIDs {
		deviceIndex = messageIndex % (maxIDsPerPerson - 1)
	}
	ids := fmt.Sprintf(`"messageId":"%d-%d","userId":%q,"anonymousId":%q`,
		s.index, messageIndex, s.formatID("user", 0), s.formatID("device", deviceIndex))
	if messageIndex%3 == 0 {
		traitCount := s.keyCount
		if s.idBytes > maxShortIDBytes {
			traitCount = min(traitCount, maxTraitsOfLongID)
		}
		traits := s.formatObject(messageIndex, traitCount, "plan")
		return fmt.Sprintf(`{"type":"identify",%s,"traits":%s}`, ids, traits)
	}
	name := []string{"Viewed", "Added"}[messageIndex%3-1]
	properties := s.formatObject(messageIndex, s.keyCount, "sku")
	return fmt.Sprintf(`{"type":"track",%s,"event":%q,"properties":%s}`, ids, name, properties)
}

// buildBatches returns about scale times baseBytesPerSender of messages, in batches within the limits of a request.
func (s senderShape) buildBatches(scale int) [][]string {
	// The sample is a track call with a long message index, so that no message is larger.
	messageBytes := len(s.formatMessage(1_000_000))
	messageCount := scale * max(3, baseBytesPerSender/messageBytes)
	valuesPerMessage := s.keyCount + s.depth + 10
	batchSize := min(s.maxBatchSize, tracking.MaxBodyBytes/(messageBytes+16), maxJSONValues/valuesPerMessage)

	var batches [][]string
	for start := 0; start < messageCount; start += batchSize {
		var batch []string
		for i := start; i < min(start+batchSize, messageCount); i++ {
			batch = append(batch, s.formatMessage(i))
		}
		batches = append(batches, batch)
	}
	return batches
}
