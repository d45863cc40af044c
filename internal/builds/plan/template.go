package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/buildstore"
)

// The defaults and bounds of a template's spec.limits.
const (
	defaultTemplateTimeout     = 10 * time.Minute
	maxTemplateTimeout         = 6 * time.Hour
	defaultTemplateMemoryLimit = 4 << 30
	minTemplateMemoryLimit     = 16 << 20
)

// Template is a compiled TagTemplate. Its JSON is hashed into the version of each tag that uses it, so the JSON keys
// must not change.
type Template struct {
	// SQL has no trailing semicolon or comment, so that it can be a subquery.
	SQL string `json:"SQL"`
	// WaitFor lists the tables that must have data for the last whole day before the SQL runs.
	WaitFor []v1alpha1.DailyTable `json:"WaitFor"`
	Timeout time.Duration         `json:"Time"`
	// MemoryLimit is in bytes.
	MemoryLimit int64 `json:"Memory"`

	parameters []v1alpha1.Parameter
	// sqlTypes maps the name of each parameter to the ClickHouse types of its placeholders in SQL.
	sqlTypes map[string][]string
}

// TemplateCall is a tag's use of the template that Ref names.
type TemplateCall struct {
	buildstore.Ref
	// Arguments holds the tag's spec.template.parameters. ResolveTemplate adds the template's defaults.
	Arguments map[string]v1alpha1.ParameterValue
	// Template is nil until ResolveTemplate finds it.
	*Template
	// DataArrived is true if the last build waited for the tables in WaitFor, and their data has since arrived.
	// external.ResolveInputs sets it.
	DataArrived bool
}

// CompileTemplate compiles a TagTemplate. The error joins one error for each invalid field.
func CompileTemplate(spec v1alpha1.TagTemplateSpec) (*Template, error) {
	var c compiler
	template := &Template{
		WaitFor:     spec.WaitFor,
		Timeout:     defaultTemplateTimeout,
		MemoryLimit: defaultTemplateMemoryLimit,
		parameters:  spec.Parameters,
	}
	template.SQL, template.sqlTypes = c.compileStatement(spec.SQL, spec.Parameters)
	for i, parameter := range spec.Parameters {
		field := fmt.Sprintf("spec.parameters[%d]", i)
		if parameter.Name == AsOfParameter {
			c.addErrorf(field+".name", "asOf is always given, as {asOf:Date}; choose another name")
		}
		if parameter.Default != nil {
			c.validateArgument(field+".default", parameter.Type, *parameter.Default, template.sqlTypes[parameter.Name])
		}
	}
	if spec.Limits.Time != "" {
		timeout, err := timespan.Parse(string(spec.Limits.Time))
		template.Timeout = timeout.Duration()
		if err != nil || template.Timeout > maxTemplateTimeout {
			c.addErrorf("spec.limits.time", "%q is not a time from 1s to 6h", spec.Limits.Time)
		}
	}
	if memory := spec.Limits.Memory; memory != nil {
		template.MemoryLimit = memory.Value()
		if template.MemoryLimit < minTemplateMemoryLimit {
			c.addErrorf("spec.limits.memory", "%s is too little to run a query in; write at least 16Mi", memory)
		}
	}
	return template, errors.Join(c.errs...)
}

// ResolveTemplate looks up d's template in templates, by name, and checks d's arguments against it. It marks d as
// unresolved if either fails, and does nothing if d uses no template. If it finds the template, it stores that and the
// arguments, with defaults added, in d.TemplateCall, and sets d.ExternalDigest to a hash of both.
//
// A nil value in templates stands for a template that exists but is invalid. d is then left unchanged, since the
// template reports its own error.
func (d *Definition) ResolveTemplate(templates map[string]*Template) {
	call := d.TemplateCall
	if call == nil {
		return
	}
	template, found := templates[call.Name]
	if !found {
		hint := suggest.FormatHint(call.Name, slices.Sorted(maps.Keys(templates)))
		err := fmt.Errorf("spec.template.name: there is no TagTemplate named %q%s", call.Name, hint)
		d.markUnresolved(BlockMissingReference, call.Ref, err)
		return
	}
	if template == nil {
		return
	}
	arguments, err := template.bindArguments(call.Arguments)
	if err != nil {
		d.markUnresolved(BlockInvalidParameters, call.Ref, err)
	}
	call.Template = template
	call.Arguments = arguments
	d.ExternalDigest = digest.HashJSON(template, arguments)
}

// bindArguments validates a tag's arguments, and returns them together with the defaults of the other parameters.
func (t *Template) bindArguments(
	arguments map[string]v1alpha1.ParameterValue,
) (map[string]v1alpha1.ParameterValue, error) {
	const field = "spec.template.parameters"
	var c compiler
	names := listParameterNames(t.parameters)
	for _, name := range slices.Sorted(maps.Keys(arguments)) {
		if !slices.Contains(names, name) {
			c.addErrorf(field+"."+name, "the template has no such parameter, only [%s]%s",
				strings.Join(names, ", "), suggest.FormatHint(name, names))
		}
	}
	bound := map[string]v1alpha1.ParameterValue{}
	for _, parameter := range t.parameters {
		value, isGiven := arguments[parameter.Name]
		switch {
		case isGiven:
			bound[parameter.Name] = value
			c.validateArgument(field+"."+parameter.Name, parameter.Type, value, t.sqlTypes[parameter.Name])
		case parameter.Default != nil:
			bound[parameter.Name] = *parameter.Default
		default:
			c.addErrorf(field, "the template needs %s, %s", parameter.Name, parameterTypes[parameter.Type].description)
		}
	}
	return bound, errors.Join(c.errs...)
}
