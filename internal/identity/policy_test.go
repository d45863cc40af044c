package identity

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/test/assert"
)

func TestIdentify_SetsSenderWarningAndLinks(t *testing.T) {
	policy := Policy{Identifiers: []v1alpha1.Identifier{{Type: "phone", Unique: true}, {Type: "mini"}}}
	externalIDs := []ExternalID{{Type: "phone", ID: "7 8"}, {Type: "fax", ID: "9"}}
	tests := map[string]struct {
		event           event.Event
		sender, warning string
		// links holds "KIND/SHAREABLE_TYPES/OTHER" for each link.
		links []string
	}{
		"public login ignores external ids": {
			event:  event.Event{UserID: "1", AnonymousID: "x"},
			sender: "user:1",
			links:  []string{"public//anonymous:x"},
		},
		"trusted source links the listed external ids": {
			event:  event.Event{UserID: "1", Trusted: true},
			sender: "user:1",
			links:  []string{"trusted/mini/phone:7 8"},
		},
		"placeholder user id": {
			event:   event.Event{UserID: " [object Object]", AnonymousID: "x"},
			sender:  "anonymous:x",
			warning: "junk_id",
		},
		"placeholder anonymous id": {
			event:   event.Event{UserID: "1", AnonymousID: "NULL"},
			sender:  "user:1",
			warning: "junk_id",
		},
		"nil UUID": {
			event:   event.Event{UserID: "1", AnonymousID: "00000000-0000-0000-0000-000000000000"},
			sender:  "user:1",
			warning: "junk_id",
		},
		"only a placeholder": {
			event:   event.Event{UserID: "undefined"},
			warning: "junk_id",
		},
		"public alias from an anonymous visitor": {
			event:  event.Event{AnonymousID: "x", Type: "alias"},
			sender: "anonymous:x",
			links:  []string{"public//anonymous:old"},
		},
		"public alias": {
			event:  event.Event{UserID: "1", Type: "alias"},
			sender: "user:1",
			links:  []string{"public//anonymous:old"},
		},
		"trusted alias skips the link to the sender itself": {
			event:  event.Event{UserID: "old", Type: "alias", Trusted: true},
			sender: "user:old",
			links:  []string{"trusted/mini/phone:7 8", "alias//anonymous:old"},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			policy.Identify(&test.event, "old", externalIDs)

			var links []string
			for link := range DecodeLinks(&test.event) {
				links = append(links, fmt.Sprintf("%s/%s/%s", link.Kind, link.ShareableTypes, link.Other))
			}
			assert.Equal(t, "sender", test.event.Sender, test.sender)
			assert.Equal(t, "warning", test.event.Warning, test.warning)
			assert.DeepEqual(t, "links", links, test.links)
		})
	}
}

// A user id or an anonymous id is returned without its prefix. Any other type returns two empty strings.
func TestToUserOrAnonymousID_ByType(t *testing.T) {
	for typedID, expected := range map[string][2]string{
		"user:a:b":    {"a:b", ""},
		"anonymous:x": {"", "x"},
		"phone:7":     {"", ""},
	} {
		userID, anonymousID := ToUserOrAnonymousID(typedID)
		assert.Equal(t, typedID, [2]string{userID, anonymousID}, expected)
	}
}
