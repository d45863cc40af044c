package namecheck

import (
	"fmt"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr"
)

// UnknownName is a name that no stored event or trait has. It is stored as JSON in the results of builds.
type UnknownName struct {
	expr.DataName
	// Suggestion is the nearest name of the same kind and with the same parent, or empty if none is near.
	Suggestion string `json:"suggestion,omitempty"`
}

// warningFormats has, for each kind of name, the reason of a warning and the format of its message.
var warningFormats = map[expr.DataNameKind]struct{ reason, format string }{
	expr.NameEvent:    {reason: v1alpha1.ReasonUnknownEvent, format: "no event is named %q"},
	expr.NameProperty: {reason: v1alpha1.ReasonUnknownProperty, format: "no event has the property %q"},
	expr.NameContext:  {reason: v1alpha1.ReasonUnknownProperty, format: "no event has the context field %q"},
	expr.NameTrait:    {reason: v1alpha1.ReasonUnknownTrait, format: "nobody has the trait %q"},
}

// formatMessage returns the text of the warning about u.
func (u UnknownName) formatMessage() string {
	formatPath := func(key string) string { return strings.Join(append(u.ParentKeys(), key), ".") }
	message := fmt.Sprintf(warningFormats[u.Kind].format, formatPath(u.Name))
	if u.Suggestion != "" {
		message += fmt.Sprintf("; did you mean %q?", formatPath(u.Suggestion))
	}
	return message
}

// UnknownNames is the result of a check.
type UnknownNames []UnknownName

// containsAncestorOf reports whether one of names is an object that contains name, at any depth.
func (names UnknownNames) containsAncestorOf(name expr.DataName) bool {
	return slices.ContainsFunc(names, func(unknown UnknownName) bool {
		return unknown.Kind == name.Kind && strings.HasPrefix(name.Parent+"/", unknown.Child("").Parent+"/")
	})
}

// DataNames returns the names without their suggestions.
func (names UnknownNames) DataNames() []expr.DataName {
	var dataNames []expr.DataName
	for _, name := range names {
		dataNames = append(dataNames, name.DataName)
	}
	return dataNames
}

// Messages returns the text of a warning for each name.
func (names UnknownNames) Messages() []string {
	var messages []string
	for _, name := range names {
		messages = append(messages, name.formatMessage())
	}
	return messages
}

// Warnings returns a warning for each name, in the form that status has.
func (names UnknownNames) Warnings() []v1alpha1.Warning {
	var warnings []v1alpha1.Warning
	for _, name := range names {
		reason := warningFormats[name.Kind].reason
		warnings = append(warnings, v1alpha1.Warning{Reason: reason, Message: name.formatMessage()})
	}
	return warnings
}
