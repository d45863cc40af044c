package api

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// TestGolden_SendMessageID pins the ids of the messages that `footfall send` enqueues. They must not change between
// releases, because a send that is repeated on the same date skips the people whose message id is stored already.
func TestGolden_SendMessageID(t *testing.T) {
	assert.Equal(t, "without a key", newSendMessageID("vip", "2026-03-01", "", "user:42"),
		"c2038938fd2d303b165a50a1fa200319")
	assert.Equal(t, "with a key", newSendMessageID("vip", "2026-03-01", "spring", "user:42"),
		"112dd6e89251a4b99696502016d58217")
}
