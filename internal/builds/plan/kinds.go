package plan

import "footfall.dev/footfall/internal/expr"

// The kinds of object that are built, besides expr.InputTag and expr.InputSegment. The values are stored in the column
// builds.kind.
const (
	KindInsight expr.InputKind = "insight"
	KindDataset expr.InputKind = "dataset"
)

// The kinds of object that a definition refers to, but that are never built.
const (
	KindEvent       expr.InputKind = "eventdefinition"
	KindSource      expr.InputKind = "trackingconfig"
	KindDestination expr.InputKind = "destination"
	KindTemplate    expr.InputKind = "tagtemplate"
)

// The kinds of item within a TrackingConfig that a Dataset refers to. An index is a metric that the SDK counts on the
// device.
const (
	KindPage  expr.InputKind = "page"
	KindIndex expr.InputKind = "index"
)
