package plan

import (
	"errors"
	"fmt"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

// CompileAll compiles every tag, segment, insight and dataset in config, and resolves their templates, TrackingConfigs
// and event names. zone is the Project's time zone. It adds the Project's build request to each definition. It skips an
// object whose spec this version of Footfall rejects; that object's controller reports the error.
func CompileAll(config *configstore.Config, zone *time.Location) []*Definition {
	templates := map[string]*Template{}
	for _, entry := range config.Templates {
		if template, err := CompileTemplate(entry.Spec); err == nil {
			templates[entry.Name] = template
		}
	}
	sources := map[string]v1alpha1.Capture{}
	for _, source := range config.Sources {
		sources[source.Name] = source.Spec.Capture
	}
	eventDefinitions := CompileEventDefinitions(config)

	var definitions []*Definition
	addIfValid := func(definition *Definition, err error) {
		if err != nil {
			return
		}
		for _, project := range config.Projects {
			definition.addRequest(project.BuildRequest)
		}
		definition.ResolveTemplate(templates)
		definition.ResolveSource(sources)
		definition.ResolveEvents(eventDefinitions)
		definition.ResolveOptOuts(config.GetOptOutTraits())
		definitions = append(definitions, definition)
	}
	for _, tag := range config.Tags {
		addIfValid(CompileTag(tag, zone))
	}
	for _, segment := range config.Segments {
		addIfValid(CompileSegment(segment, zone))
	}
	for _, insight := range config.Insights {
		addIfValid(CompileInsight(insight, zone))
	}
	for _, dataset := range config.Datasets {
		addIfValid(CompileDataset(dataset, zone))
	}
	return definitions
}

// compiler fills in a Definition and collects the validation errors of its spec. Its methods take the path of the
// field that they compile, such as "spec.match", for error messages. They continue after an error, so that the user
// sees all the errors at once.
type compiler struct {
	Definition
	zone *time.Location
	errs []error
	// readsActivity is true if any selection of events is limited to activity: the track, page and screen calls that no
	// rule generated.
	readsActivity bool
}

// newCompiler starts the definition of the object ref. buildRequest and asOf may be empty.
func newCompiler(ref buildstore.Ref, buildRequest string, asOf v1alpha1.Date, zone *time.Location) *compiler {
	c := &compiler{Definition: Definition{Ref: ref}, zone: zone}
	c.addRequest(buildRequest)
	c.AsOf = c.parseMidnight("spec.asOf", asOf, 1)
	return c
}

// addErrorf records a validation error for field.
func (c *compiler) addErrorf(field, format string, args ...any) {
	c.errs = append(c.errs, fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...)))
}

// finish returns the definition, or all the validation errors joined into one.
func (c *compiler) finish() (*Definition, error) {
	if len(c.errs) > 0 {
		return nil, errors.Join(c.errs...)
	}
	if c.readsActivity {
		c.Digest = digest.HashJSON(c.Digest, activityDigestInput)
	}
	c.DataNames = c.collectDataNames()
	return &c.Definition, nil
}

// compileFunc is expr.CompileCondition or expr.CompileValue.
type compileFunc func(source string, scope expr.Scope) (*expr.Node, error)

// compileExpression compiles source, the source code of an expression, and adds its references to the definition. It
// returns nil after an error.
func (c *compiler) compileExpression(
	field string, source v1alpha1.Expression, compile compileFunc, scope expr.Scope,
) *expr.Node {
	node, err := compile(string(source), scope.WithZone(c.zone))
	if err != nil {
		c.addErrorf(field, "%v", err)
		return nil
	}
	c.References = append(c.References, FindReferences(field, node)...)
	c.expressions = append(c.expressions, node)
	return node
}

// compileOptional is compileExpression, but returns nil with no error if source is empty.
func (c *compiler) compileOptional(
	field string, source v1alpha1.Expression, compile compileFunc, scope expr.Scope,
) *expr.Node {
	if source == "" {
		return nil
	}
	return c.compileExpression(field, source, compile, scope)
}

// compileNumber compiles an expression that must be able to give a number. neededBy names, in the error message, what
// needs the number.
func (c *compiler) compileNumber(field, neededBy string, source v1alpha1.Expression, scope expr.Scope) *expr.Node {
	node := c.compileExpression(field, source, expr.CompileValue, scope)
	if node != nil && node.Type != expr.TypeNumber && node.Type != expr.TypeDynamic {
		c.addErrorf(field, "%s needs a number, and this is %s", neededBy, node.Type)
	}
	return node
}

// Selection selects events by name and by condition.
type Selection struct {
	// Event is the stored name that an event must have, or empty for any.
	Event string
	// Where is the condition that an event must meet, or nil.
	Where *expr.Node
	// ActivityOnly is true if an event must also be activity.
	ActivityOnly bool
	// Name is the event name as written in the spec. ResolveEvents may move Event into Where, but leaves Name alone.
	Name string
}

// compileSelection compiles spec, and adds the result to c.selections, so that ResolveEvents can later expand an event
// name that an EventDefinition defines.
func (c *compiler) compileSelection(field string, spec v1alpha1.Selection) *Selection {
	selection := &Selection{
		Event: spec.Event,
		Name:  spec.Event,
		Where: c.compileOptional(field+".where", spec.Where, expr.CompileCondition, expr.EventScope),
	}
	selection.ActivityOnly = c.limitToActivity(selection.Event, selection.Where)
	c.selections = append(c.selections, selection)
	return selection
}
