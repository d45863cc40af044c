package destination

import (
	"slices"
	"text/template/parse"

	"footfall.dev/footfall/internal/query/profile"
)

// addTemplateFields adds to projection the traits and tags that source, a valid template, may read. If the template
// uses .traits, .tags or its whole data in any way but with a literal key, it selects all of them.
func addTemplateFields(projection *profile.Projection, source string) error {
	root := parse.New("root")
	root.Mode = parse.SkipFuncCheck
	trees := map[string]*parse.Tree{}
	if _, err := root.Parse(source, "", "", trees); err != nil {
		return err
	}
	for _, tree := range trees {
		fieldCollector{projection: projection}.visitNode(tree.Root)
	}
	return nil
}

// fieldCollector walks the parse tree of a template, and adds the fields that it reads to projection.
type fieldCollector struct {
	projection *profile.Projection
	// isDotRebound is true in the body of a range or a with. Dot is then the value of a pipeline that was visited.
	isDotRebound bool
}

// visitNode adds the fields that node and its descendants read.
func (c fieldCollector) visitNode(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			c.visitNodes(node.Nodes)
		}
	case *parse.PipeNode:
		if node != nil {
			for _, command := range node.Cmds {
				c.visitCommand(command.Args)
			}
		}
	case *parse.ActionNode:
		c.visitNode(node.Pipe)
	case *parse.TemplateNode:
		c.visitNode(node.Pipe)
	case *parse.ChainNode:
		c.visitNode(node.Node)
	case *parse.IfNode:
		c.visitBranch(&node.BranchNode, c)
	case *parse.RangeNode:
		c.visitBranch(&node.BranchNode, fieldCollector{projection: c.projection, isDotRebound: true})
	case *parse.WithNode:
		c.visitBranch(&node.BranchNode, fieldCollector{projection: c.projection, isDotRebound: true})
	default:
		if path, ok := c.getDataPath(node); ok {
			c.addPath(path)
		}
	}
}

func (c fieldCollector) visitNodes(nodes []parse.Node) {
	for _, node := range nodes {
		c.visitNode(node)
	}
}

// visitBranch visits the body of branch with bodyCollector, and its other parts with c.
func (c fieldCollector) visitBranch(branch *parse.BranchNode, bodyCollector fieldCollector) {
	c.visitNode(branch.Pipe)
	bodyCollector.visitNode(branch.List)
	c.visitNode(branch.ElseList)
}

// visitCommand visits the words of one command. It treats `index .traits "key"` as .traits.key.
func (c fieldCollector) visitCommand(words []parse.Node) {
	if len(words) >= 3 && words[0].String() == "index" {
		path, isPath := c.getDataPath(words[1])
		key, isLiteral := words[2].(*parse.StringNode)
		if isPath && isLiteral {
			c.addPath(append(slices.Clone(path), key.Text))
			c.visitNodes(words[3:])
			return
		}
	}
	c.visitNodes(words)
}

// getDataPath returns the keys that lead from the template's data to node, and whether node is such a reference.
func (c fieldCollector) getDataPath(node parse.Node) ([]string, bool) {
	switch node := node.(type) {
	case *parse.DotNode:
		return nil, !c.isDotRebound
	case *parse.FieldNode:
		return node.Ident, !c.isDotRebound
	case *parse.VariableNode:
		return node.Ident[1:], node.Ident[0] == "$"
	}
	return nil, false
}

// addPath selects the traits and tags at or below path.
func (c fieldCollector) addPath(path []string) {
	p := c.projection
	switch {
	case len(path) == 0:
		p.AllTraits = true
		p.AllTags = true
	case path[0] == "traits" && len(path) == 1:
		p.AllTraits = true
	case path[0] == "traits":
		p.Traits = append(p.Traits, path[1])
	case path[0] == "tags" && len(path) == 1:
		p.AllTags = true
	case path[0] == "tags":
		p.Tags = append(p.Tags, path[1])
	}
}
