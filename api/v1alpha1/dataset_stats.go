package v1alpha1

// DatasetStats describes a dataset's rows and holds its analysis. It reveals no value that fewer than 10 people have.
type DatasetStats struct {
	// The name of the view, in the Project's ClickHouse database, that returns the rows.
	// +optional
	Table string `json:"table,omitempty"`
	// The number of rows.
	// +optional
	Rows *int64 `json:"rows,omitempty"`
	// The number of people who have at least one row.
	// +optional
	People *int64 `json:"people,omitempty"`
	// The names of the index columns.
	// +optional
	Indexes []string `json:"indexes,omitempty"`
	// The tag columns.
	// +optional
	Tags []DatasetTag `json:"tags,omitempty"`
	// A one-line summary of the analysis.
	// +optional
	Headline string `json:"headline,omitempty"`
	// The name of the index that `findings` refers to.
	// +optional
	Goal string `json:"goal,omitempty"`
	// The statistics of each bucket. The control bucket is first.
	// +optional
	Buckets []BucketStats `json:"buckets,omitempty"`
	// The number of statistical tests, one for each pair of a bucket and a tag group.
	// +optional
	Comparisons int32 `json:"comparisons,omitempty"`
	// Up to 20 tag groups in which a bucket's effect differs from its effect on everyone else, largest effect first.
	// The probability that any finding is false is at most 5%.
	// +optional
	Findings []Finding `json:"findings,omitempty"`
	// Conditions that may make the analysis unreliable or incomplete.
	// +optional
	Warnings []DatasetWarning `json:"warnings,omitempty"`
}

// DatasetTag describes a tag column of a dataset.
type DatasetTag struct {
	// The name of the tag.
	Name string `json:"name"`
	// The number of people who had no value for the tag before their first exposure.
	NoEarlierValue int64 `json:"noEarlierValue"`
}

// BucketStats describes the people who were exposed to one bucket and to no other.
type BucketStats struct {
	// The name of the bucket.
	Name string `json:"name"`
	// The number of people in the bucket.
	People int64 `json:"people"`
	// Whether this is the control bucket.
	// +optional
	Control bool `json:"control,omitempty"`
	// The statistics of each index. Absent for a bucket of fewer than 10 people.
	// +optional
	Indexes []IndexStats `json:"indexes,omitempty"`
}

// IndexStats holds the per-person statistics of one index in one bucket.
type IndexStats struct {
	// The name of the index.
	Name string `json:"name"`
	// The mean per person.
	Mean Estimate `json:"mean"`
	// This bucket's mean minus the control bucket's mean.
	// +optional
	Difference *Estimate `json:"difference,omitempty"`
}

// Estimate is a point estimate and its 95% confidence interval, as decimal strings.
type Estimate struct {
	// The point estimate, as a decimal string.
	Value string `json:"value"`
	// The lower bound of the 95% confidence interval.
	Low string `json:"low"`
	// The upper bound of the 95% confidence interval.
	High string `json:"high"`
}

// TagGroup identifies the people whose tag has one value, has a number in one range, or has no value.
type TagGroup struct {
	// The name of the tag.
	Tag string `json:"tag"`
	// The tag value, or one item of a list value, as a string.
	// +optional
	Value *string `json:"value,omitempty"`
	// The inclusive lower bound of a numeric range. Absent if the range has none.
	// +optional
	From string `json:"from,omitempty"`
	// The exclusive upper bound of a numeric range. Absent if the range has none.
	// +optional
	Below string `json:"below,omitempty"`
	// Whether this is the group of people who have no value for the tag.
	// +optional
	Missing bool `json:"missing,omitempty"`
}

// Finding is a tag group in which a bucket's effect differs significantly from its effect on everyone else.
type Finding struct {
	// The finding as a sentence.
	Message string `json:"message"`
	// The name of the bucket that is compared with the control.
	Bucket   string `json:"bucket"`
	TagGroup `json:",inline"`
	// The number of the group's people who are in the bucket or in the control.
	People int64 `json:"people"`
	// The goal's mean in the bucket minus its mean in the control, within the group.
	Effect Estimate `json:"effect"`
	// The same difference for everyone outside the group.
	Others Estimate `json:"others"`
	// The p-value, corrected for the number of comparisons by Holm's method.
	P string `json:"p"`
}

// The values of DatasetWarning.Reason.
const (
	WarningSplit        = "SplitDeparts"
	WarningNoControl    = "NoControl"
	WarningTwoBuckets   = "SeenInTwoBuckets"
	WarningSmallBuckets = "SmallBuckets"
)

// DatasetWarning is a condition that makes an analysis unreliable, or that excluded people from it.
type DatasetWarning struct {
	// The type of warning: SplitDeparts, NoControl, SeenInTwoBuckets, SmallBuckets, UnknownEvent, UnknownProperty,
	// UnknownTrait or PeopleSetAside.
	Reason string `json:"reason"`
	// The warning as a sentence.
	Message string `json:"message"`
	// The number of people who were excluded from the analysis.
	// +optional
	People int64 `json:"people,omitempty"`
}
