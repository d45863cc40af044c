package wire

import "footfall.dev/footfall/api/v1alpha1"

// Dataset holds the statistics and the analysis of a dataset's last successful build.
type Dataset struct {
	ObjectSummary
	v1alpha1.DatasetStats
}

// DatasetList is the response of GET /v1/datasets, sorted by name.
type DatasetList struct {
	Datasets []Dataset `json:"datasets"`
}
