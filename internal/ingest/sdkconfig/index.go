package sdkconfig

import (
	"cmp"
	"maps"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr"
)

// Index is a compiled item of spec.indexes. An index is a metric that the SDK computes within a page from the visitor's
// actions, and sends in the page's report.
type Index struct {
	Name string `json:"name"`
	// Page is the name of the only page on which the index counts, or "" for all.
	Page   string               `json:"page,omitempty"`
	Action v1alpha1.IndexAction `json:"action"`
	// Where selects the actions that count. It is nil for all.
	Where expr.SDKTree        `json:"where,omitempty"`
	Value v1alpha1.IndexValue `json:"value"`
	// Addend is the number to add for each action if Value is Sum.
	Addend expr.SDKTree `json:"of,omitempty"`
}

// variablesByAction lists the variables that an index's expressions can read for each action, in addition to page.
// sdk/src/indexes/variables.ts provides their values.
var variablesByAction = map[v1alpha1.IndexAction]map[string]expr.Type{
	"Navigate": {
		"navigation.to":    expr.TypeString,
		"navigation.from":  expr.TypeString,
		"navigation.kind":  expr.TypeString,
		"navigation.host":  expr.TypeString,
		"navigation.query": expr.TypeDynamic,
	},
	"Request": {
		"request.method":  expr.TypeString,
		"request.path":    expr.TypeString,
		"request.data":    expr.TypeDynamic,
		"request.host":    expr.TypeString,
		"request.query":   expr.TypeDynamic,
		"response.status": expr.TypeNumber,
		"response.data":   expr.TypeDynamic,
	},
	"Click": {
		"click.domain": expr.TypeString,
		"click.path":   expr.TypeString,
		"click.query":  expr.TypeString,
		"click.xpath":  expr.TypeString,
		"click.value":  expr.TypeString,
		"click.index":  expr.TypeNumber,
		"click.link":   expr.TypeString,
	},
	"Storage": {
		"storage.area":      expr.TypeString,
		"storage.operation": expr.TypeString,
		"storage.key":       expr.TypeString,
		"storage.value":     expr.TypeDynamic,
	},
	"Track": {
		"event":      expr.TypeString,
		"properties": expr.TypeDynamic,
	},
}

// newIndexScope returns the scope of the expressions of an index on action.
func newIndexScope(action v1alpha1.IndexAction) expr.Scope {
	scope := expr.Scope{Variables: map[string]expr.Type{"page": expr.TypeString}}
	maps.Copy(scope.Variables, variablesByAction[action])
	return scope
}

// compileIndex compiles the index spec, and adds any validation errors to c.errs. field is the path of spec for error
// messages, such as "spec.indexes[2]". preceding holds the indexes before it.
func (c *compiler) compileIndex(field string, spec v1alpha1.Index, preceding []v1alpha1.Index) Index {
	index := Index{
		Name:   spec.Name,
		Page:   spec.Page,
		Action: spec.Action,
		Value:  cmp.Or(spec.Value, v1alpha1.IndexCount),
	}
	c.checkIndexName(field+".name", spec, preceding)
	if spec.Page != "" {
		c.checkPageReference(field+".page", spec.Page)
	}
	scope := newIndexScope(spec.Action)
	if spec.Where != "" {
		index.Where = c.compileIndexCondition(field+".where", spec.Where, scope)
	}
	isSum := index.Value == v1alpha1.IndexSum
	switch {
	case isSum && spec.Of == "":
		c.addError(field+".of", "Sum needs a number to add up; give one, or use value: Count")
	case isSum:
		index.Addend = c.compileAddend(field+".of", spec.Of, scope)
	case spec.Of != "":
		c.addError(field+".of", "%s adds nothing up; leave this out, or use value: Sum", index.Value)
	}
	return index
}

// checkIndexName records an error if spec has the reserved name "visit", or the name of an index in preceding that
// counts on the same page.
func (c *compiler) checkIndexName(field string, spec v1alpha1.Index, preceding []v1alpha1.Index) {
	if spec.Name == "visit" {
		c.addError(field,
			"every report has an index named visit; choose another name, or give the page countVisit: true")
	}
	duplicate := slices.IndexFunc(preceding, func(other v1alpha1.Index) bool {
		sharesPage := other.Page == spec.Page || other.Page == "" || spec.Page == ""
		return other.Name == spec.Name && sharesPage
	})
	if duplicate >= 0 {
		c.addError(field, "spec.indexes[%d] is also named %q, and counts on the same page; rename one",
			duplicate, spec.Name)
	}
}

// compileIndexCondition compiles the where expression of an index. If code is invalid, it records an error for field
// and returns nil.
func (c *compiler) compileIndexCondition(field string, code v1alpha1.Expression, scope expr.Scope) expr.SDKTree {
	condition, err := expr.CompileCondition(string(code), scope)
	if err != nil {
		c.addError(field, "%w", err)
		return nil
	}
	return moveBodyReadsLast(condition).ToSDKTree()
}

// moveBodyReadsLast moves the operands of an && that read an HTTP body to its end. The SDK reads a body only when it
// evaluates such an operand. So it never reads the bodies of requests to other paths, however the condition is ordered.
func moveBodyReadsLast(condition *expr.Node) *expr.Node {
	if condition.Op != expr.OpAnd {
		return condition
	}
	var cheapOperands, bodyOperands []*expr.Node
	for _, operand := range condition.Args {
		if operand.UsesVariable("request.data") || operand.UsesVariable("response.data") {
			bodyOperands = append(bodyOperands, moveBodyReadsLast(operand))
		} else {
			cheapOperands = append(cheapOperands, operand)
		}
	}
	return &expr.Node{Op: expr.OpAnd, Type: expr.TypeBool, Args: append(cheapOperands, bodyOperands...)}
}

// compileAddend compiles the expression that a Sum adds up. If code is invalid or not a number, it records an error
// for field and returns nil.
func (c *compiler) compileAddend(field string, code v1alpha1.Expression, scope expr.Scope) expr.SDKTree {
	addend, err := expr.CompileValue(string(code), scope)
	if err != nil {
		c.addError(field, "%w", err)
		return nil
	}
	if addend.Type != expr.TypeNumber && addend.Type != expr.TypeDynamic {
		c.addError(field, "Sum needs a number, and this is %s", addend.Type)
		return nil
	}
	return addend.ToSDKTree()
}
