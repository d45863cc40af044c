package expr

// EventNameIn returns the condition that the stored name of an event is one of names.
func EventNameIn(names ...string) *Node {
	args := []*Node{{Op: OpVariable, Type: TypeString, Value: "event"}}
	for _, name := range names {
		args = append(args, newLiteral(TypeString, name))
	}
	return newNode(OpIn, TypeBool, args...)
}
