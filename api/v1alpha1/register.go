// Package v1alpha1 defines Footfall's custom resources. It imports no other Footfall package, so any package may
// import it.
//
// The field comments are user documentation: controller-gen copies them into the CRDs in config/crd, from which
// `kubectl explain` and the manual's field reference take them.
//
// +kubebuilder:object:generate=true
// +groupName=footfall.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of every kind.
var GroupVersion = schema.GroupVersion{Group: "footfall.dev", Version: "v1alpha1"}

// The names of the kinds.
const (
	KindProject         = "Project"
	KindTrackingConfig  = "TrackingConfig"
	KindTagDefinition   = "TagDefinition"
	KindTagTemplate     = "TagTemplate"
	KindSegment         = "Segment"
	KindEventDefinition = "EventDefinition"
	KindDestination     = "Destination"
	KindCEPRule         = "CEPRule"
	KindInsight         = "Insight"
	KindDataset         = "Dataset"
)

// AddToScheme registers every Footfall kind in scheme.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Project{}, &ProjectList{},
		&TrackingConfig{}, &TrackingConfigList{},
		&EventDefinition{}, &EventDefinitionList{},
		&TagDefinition{}, &TagDefinitionList{},
		&TagTemplate{}, &TagTemplateList{},
		&Segment{}, &SegmentList{},
		&CEPRule{}, &CEPRuleList{},
		&Destination{}, &DestinationList{},
		&Insight{}, &InsightList{},
		&Dataset{}, &DatasetList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
