// Package identity decides which ids belong to one person.
//
// A typed id is an id with its type as a prefix, such as "user:42" or "anonymous:7f3a". An event's sender is the typed
// form of its user id or, if it has none, of its anonymous id. A link records that another id arrived together with a
// sender. A person is a set of linked ids, and is known by one of them, the canonical id.
//
// The data flows in three steps:
//
//  1. Ingest calls Policy.Identify, which sets each event's sender and links.
//  2. The window workers call AppendLinks, which stores the links in the append-only table links.
//  3. One window worker calls ResolveBatch, which merges ids into people and stores them in the table identities.
//
// Events are never rewritten. A query maps senders to people when it reads them: see JoinPersonSQL.
package identity

import (
	"cmp"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/event"
)

// WarningPlaceholderID is the Warning of an event that arrived with a placeholder id, such as "undefined" or "0".
const WarningPlaceholderID = "junk_id"

const (
	// maxExternalIDs is how many items of an event's context.externalIds are read.
	maxExternalIDs = 32
	// maxPlaceholderLength is the length of the longest key of placeholderIDs.
	maxPlaceholderLength = len("[object object]")
	nilUUID              = "00000000-0000-0000-0000-000000000000"
)

// placeholderIDs holds, in lower case, the values that programs send when they have no id.
var placeholderIDs = map[string]bool{
	"": true, "undefined": true, "null": true, "nil": true, "none": true, "nan": true, "n/a": true,
	"true": true, "false": true, "[object object]": true, "{}": true, "[]": true, `""`: true,
	"(null)": true, "<nil>": true, "<null>": true,
	"anonymous": true, "guest": true, "unknown": true, "0": true, "-1": true,
}

// IsPlaceholderID reports whether id is a value such as "undefined" or "0", which identifies nobody. A link to one
// would merge all the people whose clients have the same bug.
func IsPlaceholderID(id string) bool {
	id = strings.TrimSpace(id)
	if len(id) > maxPlaceholderLength {
		return id == nilUUID
	}
	return placeholderIDs[strings.ToLower(id)]
}

// Policy holds the rules for reading the ids in the events of one source (a TrackingConfig).
type Policy struct {
	// UserIDType is the type of the source's user ids. The default is "user".
	UserIDType v1alpha1.IDType
	// Identifiers lists the types of external id that the Project accepts.
	Identifiers []v1alpha1.Identifier
}

// ExternalID is an item of an event's context.externalIds.
type ExternalID struct{ Type, ID string }

// Identify sets e.Sender and e.Links. It reads e's Type, Trusted, UserID and AnonymousID, the previousID of an alias
// call, and externalIDs. It clears any id that is a placeholder (see IsPlaceholderID), and sets e.Warning if it finds
// one. It links external ids only for a trusted source. If neither UserID nor AnonymousID remains, it leaves e.Sender
// empty.
func (p Policy) Identify(e *event.Event, previousID string, externalIDs []ExternalID) {
	for _, id := range []*string{&e.UserID, &e.AnonymousID, &previousID} {
		if *id != "" && IsPlaceholderID(*id) {
			*id = ""
			e.Warning = WarningPlaceholderID
		}
	}
	userIDType := string(cmp.Or(p.UserIDType, event.IDTypeUser))
	links := linkEncoder{kind: LinkPublic}
	if e.Trusted {
		links = linkEncoder{kind: LinkTrusted, shareableTypes: p.formatShareableTypes()}
	}
	switch {
	case e.UserID != "":
		e.Sender = event.TypedID(userIDType, e.UserID)
		links.add(event.IDTypeAnonymous, e.AnonymousID)
	case e.AnonymousID != "":
		e.Sender = event.TypedID(event.IDTypeAnonymous, e.AnonymousID)
	default:
		return
	}
	for _, external := range externalIDs[:min(len(externalIDs), maxExternalIDs)] {
		if !e.Trusted || !p.acceptsType(external.Type) {
			continue
		}
		if IsPlaceholderID(external.ID) {
			e.Warning = WarningPlaceholderID
			continue
		}
		links.add(external.Type, external.ID)
	}
	if e.Type == "alias" {
		// previousID has no type. From a trusted source it may be a user id; from a public one it is always anonymous.
		if e.Trusted {
			links = linkEncoder{encoded: links.encoded, kind: LinkAlias}
			links.add(userIDType, previousID)
		}
		links.add(event.IDTypeAnonymous, previousID)
	}
	e.Links = links.encoded
}

// acceptsType reports whether idType is one of p.Identifiers.
func (p Policy) acceptsType(idType string) bool {
	return slices.ContainsFunc(p.Identifiers, func(identifier v1alpha1.Identifier) bool {
		return string(identifier.Type) == idType
	})
}

// formatShareableTypes returns the value for Link.ShareableTypes: the types that are not unique, sorted and separated
// by commas.
func (p Policy) formatShareableTypes() string {
	var types []string
	for _, identifier := range p.Identifiers {
		if !identifier.Unique {
			types = append(types, string(identifier.Type))
		}
	}
	slices.Sort(types)
	return strings.Join(types, ",")
}
