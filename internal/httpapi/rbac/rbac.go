// Package rbac defines the permissions that the api worker's routes require, and the three built-in roles that hold
// them. The operator creates the roles, the CLI picks one to authenticate as, and the api worker asks Kubernetes RBAC
// whether a caller has a route's permission.
package rbac

import "slices"

// Permission is an RBAC verb on a subresource of projects.footfall.dev. The subresources exist only as names in RBAC
// rules: the Kubernetes API server does not serve them.
type Permission struct {
	Verb        string
	Subresource string
}

var (
	// ReadCounts allows reading aggregate statistics, which identify no person.
	ReadCounts = Permission{Verb: "get", Subresource: "counts"}
	// ReadPeople allows reading the ids, profiles and events of individual people.
	ReadPeople = Permission{Verb: "get", Subresource: "people"}
	// CreateEvents allows writing trusted data: imports of events, uploads of tag values, and identity splits (which
	// separate two ids of one person).
	CreateEvents = Permission{Verb: "create", Subresource: "events"}
	// SendMessages allows sending to a segment, and retrying, releasing or dropping queued messages.
	SendMessages = Permission{Verb: "create", Subresource: "sends"}
	// RemoveData allows erasing people and undoing imports.
	RemoveData = Permission{Verb: "create", Subresource: "removals"}
	// ExportPerson allows exporting all stored data of one person.
	ExportPerson = Permission{Verb: "get", Subresource: "exports"}
)

// Permissions lists every Permission.
var Permissions = []Permission{ReadCounts, ReadPeople, CreateEvents, SendMessages, RemoveData, ExportPerson}

// String formats the permission as the arguments of `kubectl auth can-i`.
func (p Permission) String() string {
	return p.Verb + " projects.footfall.dev --subresource=" + p.Subresource
}

// Role is a built-in set of permissions.
type Role struct {
	// Name is the name of both the ServiceAccount and the Kubernetes Role in each Project's namespace.
	Name        string
	Permissions []Permission
}

// Roles lists the built-in roles, from the least to the most privileged.
var Roles = []Role{
	{Name: "footfall-viewer", Permissions: []Permission{ReadCounts}},
	{Name: "footfall-analyst", Permissions: []Permission{ReadCounts, ReadPeople}},
	{Name: "footfall-admin", Permissions: Permissions},
}

// ListRolesWithPermission returns the built-in roles that hold permission, the least privileged first.
func ListRolesWithPermission(permission Permission) []Role {
	return slices.DeleteFunc(slices.Clone(Roles), func(role Role) bool { return !role.HasPermission(permission) })
}

// HasPermission reports whether the role holds permission.
func (r Role) HasPermission(permission Permission) bool {
	return slices.Contains(r.Permissions, permission)
}
