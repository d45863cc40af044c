//go:build integration

package e2e

import (
	"fmt"
)

// formatMessage returns a Segment-protocol message of messageType. fields is its other JSON members, without braces.
func formatMessage(messageType, fields string) string {
	return fmt.Sprintf(`{"type":%q,%s}`, messageType, fields)
}

// formatTrack returns a track message. properties is a JSON object.
func formatTrack(userID, event, properties string) string {
	return fmt.Sprintf(`{"type":"track","userId":%q,"event":%q,"properties":%s}`, userID, event, properties)
}

// formatIdentify returns an identify message. traits is a JSON object.
func formatIdentify(userID, traits string) string {
	return fmt.Sprintf(`{"type":"identify","userId":%q,"traits":%s}`, userID, traits)
}

// formatUserID returns the JSON member that sets a message's user id.
func formatUserID(id string) string { return fmt.Sprintf(`"userId":%q`, id) }

// formatPreviewRequest returns the body of POST /v1/preview for the expression match.
func formatPreviewRequest(match string) string { return fmt.Sprintf(`{"match":%q}`, match) }
