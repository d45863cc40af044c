package wire

import (
	"encoding/json"
	"time"
)

// Values maps tag or trait names to their values. The values stay encoded as JSON, so that numbers lose no digits.
type Values map[string]json.RawMessage

// FormatValue returns the content of a JSON string, or the JSON encoding of any other value.
func FormatValue(value json.RawMessage) string {
	formatted := string(value)
	// Unmarshal leaves formatted unchanged unless value is a string.
	_ = json.Unmarshal(value, &formatted)
	return formatted
}

// Profile holds the ids, traits, tags and segments of one person. A typed id has its type as a prefix, such as
// "user:42". The canonical id is the typed id that identifies the person.
type Profile struct {
	// Person is the canonical id, and IDs are all the person's typed ids.
	Person string   `json:"person"`
	IDs    []string `json:"ids"`
	Traits Values   `json:"traits"`
	Tags   Values   `json:"tags"`
	// TagNames has an entry for each tag that has a path, which is its position in the tag hierarchy. The entry lists
	// one full name, the path followed by the value, for the tag's value or for each item of a list value.
	TagNames map[string][]string `json:"tagNames"`
	Segments []string            `json:"segments"`
}

// ProfilesRequest is the body of POST /v1/profiles.
type ProfilesRequest struct {
	// IDs are typed ids.
	IDs []string `json:"ids"`
}

// ProfileList has one entry for each id of a ProfilesRequest, in the same order. The entry of an unknown id is nil.
type ProfileList struct {
	Profiles []*Profile `json:"profiles"`
}

// Membership is the response that says whether Person is a member of Segment.
type Membership struct {
	Person  string `json:"person"`
	Segment string `json:"segment"`
	Member  bool   `json:"member"`
}

// Member is one line of a list of people. Tags and Traits are set only if the request named some.
type Member struct {
	// Person is the canonical id. UserID or AnonymousID repeats it without the prefix, if it has that type.
	Person      string `json:"person"`
	UserID      string `json:"userId,omitempty"`
	AnonymousID string `json:"anonymousId,omitempty"`
	Tags        Values `json:"tags,omitzero"`
	Traits      Values `json:"traits,omitzero"`
}

// Timeline is one page of a person's events, newest first.
type Timeline struct {
	Person string          `json:"person"`
	Events []TimelineEvent `json:"events"`
	// Next is the cursor of the next page, or empty on the last page.
	Next string `json:"next,omitempty"`
}

// TimelineEvent is one stored event in a Timeline.
type TimelineEvent struct {
	Timestamp  time.Time `json:"timestamp"`
	ReceivedAt time.Time `json:"receivedAt"`
	MessageID  string    `json:"messageId"`
	// Source is the name of the TrackingConfig that received the event.
	Source string `json:"source"`
	// Sender is the event's typed user id, or else its typed anonymous id.
	Sender     string          `json:"sender"`
	Type       string          `json:"type"`
	Event      string          `json:"event,omitempty"`
	SessionID  string          `json:"sessionId,omitempty"`
	Page       string          `json:"page,omitempty"`
	Properties json.RawMessage `json:"properties,omitempty"`
	Traits     json.RawMessage `json:"traits,omitempty"`
	Context    json.RawMessage `json:"context,omitempty"`
}
