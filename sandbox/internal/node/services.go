package node

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// ListEndpoints returns the host:port of each ready Pod behind the port portName of a Service. The result is sorted, so
// that round robin over it is fair. It is nil if the Service does not exist or has no selector.
func (n *Node) ListEndpoints(namespace, serviceName, portName string) []string {
	service, err := n.services.Services(namespace).Get(serviceName)
	if err != nil || len(service.Spec.Selector) == 0 {
		return nil
	}
	pods, err := n.pods.Pods(namespace).List(labels.SelectorFromSet(service.Spec.Selector))
	if err != nil {
		return nil
	}
	var endpoints []string
	for _, pod := range pods {
		runner := n.getRunner(pod.UID)
		if runner == nil || pod.DeletionTimestamp != nil {
			continue
		}
		state := runner.copyState()
		for _, port := range service.Spec.Ports {
			if state.Ready && port.Name == portName {
				endpoints = append(endpoints, resolveEndpoint(&pod.Spec.Containers[0], state.podIP, port.TargetPort))
			}
		}
	}
	slices.Sort(endpoints)
	return endpoints
}
