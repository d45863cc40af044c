package api

import (
	"net/http"

	"footfall.dev/footfall/console"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/rbac"
	"footfall.dev/footfall/workers"
)

// handlerFunc handles a request whose caller has the route's permission. If it returns an error, it must not have
// written a response. A *wire.Error is sent as it is, and any other error as status 503.
type handlerFunc func(http.ResponseWriter, *http.Request) error

// route is one operation of openapi.yaml. A handler can be served only through a route, so none can lack a permission.
type route struct {
	// pattern is an http.ServeMux pattern with a method.
	pattern    string
	permission rbac.Permission
	handle     handlerFunc
}

// listRoutes returns all routes of the API.
func (s *server) listRoutes() []route {
	var routes []route
	add := func(permission rbac.Permission, pattern string, handle handlerFunc) {
		routes = append(routes, route{pattern: pattern, permission: permission, handle: handle})
	}
	addAggregate := func(permission rbac.Permission, pattern string, compute aggregateFunc) {
		add(permission, pattern, s.newAggregateHandler(compute))
	}

	add(rbac.ReadCounts, "GET /v1/openapi.yaml", handleOpenAPI)
	add(rbac.ReadCounts, "GET /v1/project", s.handleProject)
	add(rbac.ReadCounts, "GET /v1/caller", s.handleCaller)
	addAggregate(rbac.ReadCounts, "GET /v1/activity", (*aggregateRequest).getActivity)
	addAggregate(rbac.ReadCounts, "GET /v1/refusals", (*aggregateRequest).listRefusals)
	addAggregate(rbac.ReadCounts, "GET /v1/names", (*aggregateRequest).listNames)
	addAggregate(rbac.ReadCounts, "GET /v1/rules", (*aggregateRequest).listRules)
	addAggregate(rbac.ReadCounts, "GET /v1/destinations", (*aggregateRequest).listDestinations)
	addAggregate(rbac.ReadCounts, "POST /v1/preview", (*aggregateRequest).previewSegment)
	addAggregate(rbac.ReadCounts, "POST /v1/query", (*aggregateRequest).executeInsight)
	addAggregate(rbac.ReadCounts, "GET /v1/insights", (*aggregateRequest).listInsights)
	addAggregate(rbac.ReadCounts, "GET /v1/tags", (*aggregateRequest).listTags)
	addAggregate(rbac.ReadCounts, "GET /v1/tags/{name}", (*aggregateRequest).getTag)
	addAggregate(rbac.ReadCounts, "GET /v1/segments", (*aggregateRequest).listSegments)
	addAggregate(rbac.ReadCounts, "GET /v1/segments/{name}/portrait", (*aggregateRequest).getPortrait)
	addAggregate(rbac.ReadCounts, "GET /v1/segments/{name}/overlap/{other}", (*aggregateRequest).getOverlap)
	addAggregate(rbac.ReadCounts, "GET /v1/segments/{name}/history", (*aggregateRequest).getSegmentHistory)
	addAggregate(rbac.ReadCounts, "GET /v1/datasets", (*aggregateRequest).listDatasets)
	addAggregate(rbac.ReadCounts, "GET /v1/datasets/{name}", (*aggregateRequest).getDataset)

	addAggregate(rbac.ReadPeople, "POST /v1/clicks", (*aggregateRequest).countClicks)
	add(rbac.ReadPeople, "GET /v1/segments/{name}/members", s.handleMembers)
	add(rbac.ReadPeople, "GET /v1/segments/{name}/members/{id}", s.handleMembership)
	add(rbac.ReadPeople, "POST /v1/query/people", s.handleInsightPeople)
	add(rbac.ReadPeople, "POST /v1/backtests", s.handleBacktest)
	add(rbac.ReadPeople, "POST /v1/profiles", s.handleProfiles)
	add(rbac.ReadPeople, "GET /v1/profiles/{id}", s.handleProfile)
	add(rbac.ReadPeople, "GET /v1/profiles/{id}/events", s.handleTimeline)
	add(rbac.ReadPeople, "GET /v1/datasets/{name}/rows", s.handleDatasetRows)
	add(rbac.ReadPeople, "GET /v1/destinations/{name}/deliveries", s.handleListDeliveries)
	add(rbac.ReadPeople, "GET /v1/tail", s.handleTail)

	add(rbac.CreateEvents, "PUT /v1/tags/{name}/upload", s.handleUpload)
	add(rbac.CreateEvents, "POST /v1/splits", s.handleSplit)
	add(rbac.CreateEvents, "POST /v1/imports/{id}", s.handleImportRows)
	add(rbac.CreateEvents, "GET /v1/imports/{id}", s.handleImportStatus)
	add(rbac.CreateEvents, "GET /v1/imports", s.handleListImports)

	add(rbac.SendMessages, "POST /v1/segments/{name}/sends", s.handleSend)
	add(rbac.SendMessages, "POST /v1/destinations/{name}/retry", s.newDeliveryChangeHandler(outbox.Selection.Retry))
	add(rbac.SendMessages, "POST /v1/destinations/{name}/drop", s.newDeliveryChangeHandler(outbox.Selection.Drop))
	add(rbac.SendMessages, "POST /v1/destinations/{name}/release", s.handleReleaseDeliveries)

	add(rbac.RemoveData, "POST /v1/imports/{id}/undo", s.handleUndoImport)
	add(rbac.RemoveData, "POST /v1/erasures", s.handleErasure)
	add(rbac.RemoveData, "GET /v1/removals/{id}", s.handleRemovalStatus)

	add(rbac.ExportPerson, "GET /v1/exports/{id}", s.handleExportPerson)
	return routes
}

// newHandler returns a handler that serves each route after checking its permission, and the console's static files
// without a check. No route is served from a restored database that still holds erased data.
func (s *server) newHandler() http.Handler {
	mux := http.NewServeMux()
	console.Mount(mux)
	for _, route := range s.listRoutes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := s.authorizer.checkPermission(r, route.permission); err != nil {
				workers.WriteError(w, err)
				return
			}
			if err := s.deletionLog.CheckRestore(r.Context()); err != nil {
				workers.WriteError(w, err)
				return
			}
			if err := route.handle(w, r); err != nil {
				workers.WriteError(w, err)
			}
		})
	}
	return mux
}
