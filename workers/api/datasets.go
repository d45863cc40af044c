package api

import (
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// listDatasets returns each dataset with the statistics of its last successful build.
func (r *aggregateRequest) listDatasets() (any, error) {
	summarizer := r.newSummarizer(r.project.Zone)
	datasets := []wire.Dataset{}
	for _, entry := range r.config.Datasets {
		summary, build := summarizer.summarizeObject(plan.KindDataset, entry.Name)
		datasets = append(datasets, wire.Dataset{ObjectSummary: summary, DatasetStats: build.Dataset})
	}
	return wire.DatasetList{Datasets: datasets}, nil
}

// getDataset returns one dataset with the statistics of its last successful build.
func (r *aggregateRequest) getDataset() (any, error) {
	ref := buildstore.Ref{Kind: plan.KindDataset, Name: r.PathValue("name")}
	if err := r.checkExists(ref); err != nil {
		return nil, err
	}
	summary, build := r.newSummarizer(r.project.Zone).summarizeObject(ref.Kind, ref.Name)
	return wire.Dataset{ObjectSummary: summary, DatasetStats: build.Dataset}, nil
}
