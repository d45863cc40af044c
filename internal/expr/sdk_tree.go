package expr

// SDKTree is a Node in the form that the browser SDK evaluates, ready to be encoded as a JSON array. Its elements are
// the operation, the type and the operand, followed by an SDKTree for each argument.
type SDKTree []any

// sdkTypeNames has the name by which the SDK knows each Type.
var sdkTypeNames = map[Type]string{
	TypeBool:    "bool",
	TypeNumber:  "number",
	TypeString:  "text",
	TypeTime:    "time",
	TypeList:    "list",
	TypeDynamic: "any",
}

// ToSDKTree converts n for the back end in sdk/src/expr. The operand of an OpRead is the key of its Input.
func (n *Node) ToSDKTree() SDKTree {
	tree := SDKTree{n.Op, sdkTypeNames[n.Type], n.operand()}
	for _, arg := range n.Args {
		tree = append(tree, arg.ToSDKTree())
	}
	return tree
}
