package validation

import (
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
)

// namespaceValidator runs the operator's checks on the objects of one namespace: first on each object as it is added,
// and then, in references.go, on the references between them. It compiles in UTC, because whether a spec is valid does
// not depend on the Project's time zone.
type namespaceValidator struct {
	// uniqueKeyOwners maps each key that must be unique in a namespace to the first object that has it. The keys are
	// "Kind/name" for each object, "Project", "key WRITE_KEY" and "secret NAME/KEY".
	uniqueKeyOwners map[string]*object
	buildables      []buildable
	// templates maps the name of each TagTemplate to its compiled form, or to nil if it is invalid.
	templates map[string]*plan.Template
	// captures maps the name of each TrackingConfig to its spec.Capture, the pages and metrics that a Dataset can refer
	// to.
	captures  map[string]v1alpha1.Capture
	referrers []referrer
}

// buildable is a tag, segment, insight or dataset with its compiled definition.
type buildable struct {
	object     *object
	definition *plan.Definition
}

// referrer is an object with those of its references that are not build dependencies: all the references of a rule or a
// Destination, or those in a segment's triggers.
type referrer struct {
	object     *object
	references []plan.Reference
	// rule is nil unless object is a CEPRule.
	rule *cep.Rule
}

func newNamespaceValidator() *namespaceValidator {
	return &namespaceValidator{
		uniqueKeyOwners: map[string]*object{},
		templates:       map[string]*plan.Template{},
		captures:        map[string]v1alpha1.Capture{},
	}
}

// addObject compiles o as its controller would, and records it for checkReferences. An object without a name, or a
// duplicate of an earlier one, is validated but cannot be referred to.
func (n *namespaceValidator) addObject(o *object) {
	isUnique := o.name != "" && n.claimUniqueKey(o, o.String(), "metadata.name", "is already taken by")
	switch typed := o.typed.(type) {
	case *v1alpha1.Project:
		_, err := project.Resolve(o.namespace, typed.Spec)
		o.addErrors(toFieldErrors(err)...)
		if isUnique {
			n.claimUniqueKey(o, o.kind, "", "a namespace has one Project, and this one has")
		}
	case *v1alpha1.TrackingConfig:
		n.addTrackingConfig(o, typed, isUnique)
	case *v1alpha1.CEPRule:
		rule, err := cep.Compile(configstore.NewEntry(typed, typed.Spec), nil, time.UTC)
		o.addErrors(toFieldErrors(err)...)
		if err == nil {
			n.referrers = append(n.referrers, referrer{object: o, references: rule.References, rule: rule})
		}
	case *v1alpha1.Destination:
		compiled, err := destination.Compile(o.name, typed.Spec, nil, time.UTC)
		o.addErrors(toFieldErrors(err)...)
		if err == nil {
			n.referrers = append(n.referrers, referrer{object: o, references: compiled.References})
		}
	case *v1alpha1.EventDefinition:
		_, err := plan.CompileEventDefinition(typed.Spec)
		o.addErrors(toFieldErrors(err)...)
	case *v1alpha1.TagTemplate:
		n.addTagTemplate(o, typed, isUnique)
	case *v1alpha1.TagDefinition:
		definition, err := plan.CompileTag(configstore.NewEntry(typed, typed.Spec), time.UTC)
		n.addBuildable(o, isUnique, expr.InputTag, definition, err)
	case *v1alpha1.Segment:
		definition, err := plan.CompileSegment(configstore.NewEntry(typed, typed.Spec), time.UTC)
		n.addBuildable(o, isUnique, expr.InputSegment, definition, err)
		if err == nil {
			n.referrers = append(n.referrers, referrer{object: o, references: definition.TriggerReferences()})
		}
	case *v1alpha1.Insight:
		definition, err := plan.CompileInsight(configstore.NewEntry(typed, typed.Spec), time.UTC)
		n.addBuildable(o, isUnique, plan.KindInsight, definition, err)
	case *v1alpha1.Dataset:
		definition, err := plan.CompileDataset(configstore.NewEntry(typed, typed.Spec), time.UTC)
		n.addBuildable(o, isUnique, plan.KindDataset, definition, err)
	}
}

// addTrackingConfig validates typed, the decoded form of o. If isUnique, it records the capture settings for Datasets,
// and checks that no other TrackingConfig has the same write key.
func (n *namespaceValidator) addTrackingConfig(o *object, typed *v1alpha1.TrackingConfig, isUnique bool) {
	_, err := tracking.Compile(o.name, typed.Spec)
	o.addErrors(toFieldErrors(err)...)
	if !isUnique {
		return
	}
	n.captures[o.name] = typed.Spec.Capture
	if writeKey := typed.Spec.WriteKey; writeKey != "" {
		n.claimUniqueKey(o, "key "+writeKey, "spec.writeKey", "is already the key of")
	}
	if ref := typed.Spec.WriteKeySecretRef; ref != nil {
		n.claimUniqueKey(o, "secret "+ref.Name+"/"+ref.Key, "spec.writeKeySecretRef", "is already the key of")
	}
}

// addTagTemplate validates typed, the decoded form of o. If isUnique, it records the template for the tags that refer
// to it.
func (n *namespaceValidator) addTagTemplate(o *object, typed *v1alpha1.TagTemplate, isUnique bool) {
	template, err := plan.CompileTemplate(typed.Spec)
	if err != nil {
		o.addErrors(toFieldErrors(err)...)
		template = nil
	}
	if isUnique {
		n.templates[o.name] = template
	}
}

// addBuildable records the result of compiling o: either definition or compileErr. An object that failed to compile
// gets an empty definition, so that references to it are not reported as missing.
func (n *namespaceValidator) addBuildable(
	o *object, isUnique bool, kind expr.InputKind, definition *plan.Definition, compileErr error,
) {
	if compileErr != nil {
		o.addErrors(toFieldErrors(compileErr)...)
		definition = &plan.Definition{Ref: buildstore.Ref{Kind: kind, Name: o.name}}
	}
	if isUnique {
		n.buildables = append(n.buildables, buildable{object: o, definition: definition})
	}
}

// claimUniqueKey makes o the owner of key and returns true, unless key already has an owner. In that case it adds an
// error at path, which consists of messagePrefix and the owner's location.
func (n *namespaceValidator) claimUniqueKey(o *object, key, path, messagePrefix string) bool {
	if owner := n.uniqueKeyOwners[key]; owner != nil {
		o.addErrors(fieldError{path: path, message: messagePrefix + " " + owner.describeLocation()})
		return false
	}
	n.uniqueKeyOwners[key] = o
	return true
}

// listObjectNames returns the sorted names of the namespace's objects of kind, valid or not.
func (n *namespaceValidator) listObjectNames(kind string) []string {
	var names []string
	for key := range n.uniqueKeyOwners {
		if name, ok := strings.CutPrefix(key, kind+"/"); ok {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
