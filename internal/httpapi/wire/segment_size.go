package wire

// SegmentSize holds a segment's member counts at the last build of one day.
type SegmentSize struct {
	Date    string `json:"date"`
	Members int64  `json:"members"`
	// Entered and Exited are the numbers of people who joined and who left the segment.
	Entered int64 `json:"entered"`
	Exited  int64 `json:"exited"`
}
