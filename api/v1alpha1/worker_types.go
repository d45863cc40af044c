package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Worker configures the Deployment of one worker. Set at most one of replicas and autoscaling.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.replicas) && has(self.autoscaling))",message="give replicas or autoscaling, not both"
type Worker struct {
	// The number of Pods. If unset, the Deployment starts with 1 and the operator leaves the count to whatever scales
	// it. At least 0.
	// +kubebuilder:validation:Minimum=0
	// +optional
	Replicas *int32 `json:"replicas,omitempty"`
	// Creates a HorizontalPodAutoscaler that scales on CPU usage. Cannot be combined with `replicas`.
	// +optional
	Autoscaling *Autoscaling `json:"autoscaling,omitempty"`
	PodSettings `json:",inline"`
}

// PodSettings configures the resources and the scheduling of a worker's or a build Job's Pods.
type PodSettings struct {
	// The resource requests and limits of each Pod. A value that is not set keeps its default.
	// +optional
	Resources *Resources `json:"resources,omitempty"`
	// The scheduling constraints of the Pods. Each field that is set replaces the same field of spec.placement.
	// +optional
	Placement Placement `json:"placement,omitzero"`
}

// Resources holds a container's resource requests and limits.
type Resources struct {
	// The requested resources. The defaults are 100m of CPU (500m with autoscaling), and 128Mi of memory for ingest and
	// dispatch or 256Mi for the others.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitempty"`
	// The resource limits. A cpu of 0 means no limit, and memory must be at least 32Mi. The defaults are 2 CPUs (4 for
	// api and builds), and 1Gi for window and dispatch, 1536Mi for ingest, 2Gi for api and rules, and 4Gi for builds.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitempty"`
}

// Autoscaling configures a HorizontalPodAutoscaler, which requires the cluster's metrics server.
//
// +kubebuilder:validation:XValidation:rule="self.minReplicas <= self.maxReplicas",message="minReplicas must not exceed maxReplicas"
type Autoscaling struct {
	// The minimum number of Pods. At least 1. Defaults to 1.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	// +optional
	MinReplicas int32 `json:"minReplicas,omitempty"`
	// The maximum number of Pods. At least 1.
	// +kubebuilder:validation:Minimum=1
	MaxReplicas int32 `json:"maxReplicas"`
	// The target average CPU usage, as a percentage of the CPU request. At least 1. Defaults to 80.
	// +kubebuilder:default=80
	// +kubebuilder:validation:Minimum=1
	// +optional
	TargetCPUPercent int32 `json:"targetCPUPercent,omitempty"`
}

// Placement holds the scheduling constraints of Pods. An empty list or map is serialized, because it overrides the
// Project's default.
type Placement struct {
	// The labels that a node must have, as in a Pod's nodeSelector. At most 32 keys.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitzero"`
	// The node affinity, as in a Pod's affinity.nodeAffinity.
	// +optional
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity,omitempty"`
	// The taints that the Pods tolerate, as in a Pod's tolerations. At most 32 items.
	// +kubebuilder:validation:MaxItems=32
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`
	// The node labels across whose values a worker's Pods are spread, on a best-effort basis. Defaults to
	// kubernetes.io/hostname and topology.kubernetes.io/zone. At most 8 items, each of at most 317 characters.
	// +listType=set
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=317
	// +optional
	SpreadAcross []string `json:"spreadAcross,omitzero"`
	// The name of the Pods' PriorityClass. At most 253 characters.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`
}

// Ingress configures the Ingress through which clients outside the cluster reach a worker.
type Ingress struct {
	// The host name, such as events.shop.example. All of its paths are routed to the worker. At most 253 characters.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$`
	Host string `json:"host"`
	// The name of the IngressClass. Defaults to the cluster's default class. At most 253 characters.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	ClassName string `json:"className,omitempty"`
	// The name of the Secret that holds the host's TLS certificate. By default, the Ingress has no TLS section. At most
	// 253 characters.
	// +kubebuilder:validation:MaxLength=253
	// +optional
	TLSSecretName string `json:"tlsSecretName,omitempty"`
	// Annotations to set on the Ingress, for example for cert-manager or a load balancer. At most 64 keys.
	// +kubebuilder:validation:MaxProperties=64
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`
}
