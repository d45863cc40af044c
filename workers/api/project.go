package api

import (
	"net/http"
	"slices"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/workers"
)

// handleProject returns the Project's time zone, and the event properties that its definitions read.
func (s *server) handleProject(w http.ResponseWriter, _ *http.Request) error {
	properties := []string{}
	for _, definition := range plan.CompileAll(s.currentConfig.Load(), s.project.Zone) {
		properties = append(properties, definition.PropertyNames()...)
	}
	slices.Sort(properties)
	response := wire.Project{TimeZone: s.project.TimeZone, Properties: slices.Compact(properties)}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}

// handleCaller returns the caller's user name and permissions.
func (s *server) handleCaller(w http.ResponseWriter, r *http.Request) error {
	username, err := s.authorizer.getUsername(r)
	if err != nil {
		return err
	}
	caller := wire.Caller{Name: username, Namespace: s.project.Namespace, TimeZone: s.project.Zone.String()}
	for _, permission := range rbac.Permissions {
		allowed, err := s.authorizer.hasPermission(r, permission)
		if err != nil {
			return err
		}
		if allowed {
			caller.Permissions = append(caller.Permissions, permission.Verb+" projects/"+permission.Subresource)
		}
	}
	workers.WriteJSON(w, http.StatusOK, caller)
	return nil
}
