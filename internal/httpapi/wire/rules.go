package wire

import (
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// RuleList is the response of GET /v1/rules, sorted by name.
type RuleList struct {
	Rules []Rule `json:"rules"`
	Precision
}

// Rule holds a CEPRule's spec and counts of all the matches ever recorded under its name.
type Rule struct {
	Name string               `json:"name"`
	Spec v1alpha1.CEPRuleSpec `json:"spec"`
	// Running is false if the rule is suspended or has not started.
	Running bool `json:"running"`
	// Matches counts all matches, and Fired those that passed the rule's audience and frequency cap. A rule's audience
	// is the condition that a person must satisfy for a match to fire.
	Matches     int64     `json:"matches"`
	Fired       int64     `json:"fired"`
	LastMatchAt time.Time `json:"lastMatchAt,omitzero"`
	// Warnings is the field of the same name in status.
	Warnings []v1alpha1.Warning `json:"warnings,omitempty"`
}
