package controllers

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	batchv1ac "k8s.io/client-go/applyconfigurations/batch/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	networkingv1ac "k8s.io/client-go/applyconfigurations/networking/v1"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/project"
)

// The roles of a Project's Pods. A role is the argument of `footfall worker`, and the value of labelComponent. The
// window worker copies events from Kafka to ClickHouse, and the dispatch worker delivers messages to Destinations.
const (
	roleIngest   = "ingest"
	roleWindow   = "window"
	roleAPI      = "api"
	roleRules    = "rules"
	roleDispatch = "dispatch"
	// roleBuild runs as a Job. The other roles run as Deployments.
	roleBuild = "build"
)

const (
	// appName is the value of labelName on all of Footfall's Pods, including the operator's.
	appName = "footfall"
	// annotationRevision is the Pod template annotation that holds workload.revision.
	annotationRevision = "footfall.dev/revision"

	httpPortName    = "http"
	metricsPortName = "metrics"
)

// workload holds the inputs from which the Kubernetes objects of one role are built. Its methods are pure functions.
type workload struct {
	// Worker is the role's section of the Project's spec, with the defaults applied.
	v1alpha1.Worker
	role             string
	namespace        string
	image            string
	imagePullSecrets []corev1.LocalObjectReference
	hasService       bool
	// secrets become environment variables of the container.
	secrets project.SecretRefs
	// optionalSecrets also become environment variables, but a missing one does not prevent the Pod from starting.
	optionalSecrets project.SecretRefs
	// revision is a hash of the settings and Secret values that a Pod reads only at startup. A change to it causes a
	// rolling update.
	revision string
}

// getWorkerName returns the name of the Deployment of role, and of the objects that go with it.
func getWorkerName(role string) string {
	return "footfall-" + role
}

// newWorkerLabels returns the labels of the objects and Pods of role. They are also its Deployment's selector, which is
// immutable.
func newWorkerLabels(role string) map[string]string {
	return map[string]string{labelName: appName, labelComponent: role}
}

func (w workload) name() string {
	return getWorkerName(w.role)
}

func (w workload) labels() map[string]string {
	return newWorkerLabels(w.role)
}

// serviceURL returns the in-cluster URL of the Service from buildService.
func (w workload) serviceURL() string {
	return fmt.Sprintf("http://%s.%s.svc", w.name(), w.namespace)
}

func (w workload) buildSelector() *metav1ac.LabelSelectorApplyConfiguration {
	return metav1ac.LabelSelector().WithMatchLabels(w.labels())
}

// buildService returns a Service that forwards port 80 to the Pods' HTTP port.
func (w workload) buildService() *corev1ac.ServiceApplyConfiguration {
	port := corev1ac.ServicePort().
		WithName(httpPortName).
		WithProtocol(corev1.ProtocolTCP).
		WithPort(80).
		WithTargetPort(intstr.FromString(httpPortName))
	return corev1ac.Service(w.name(), w.namespace).
		WithLabels(w.labels()).
		WithSpec(corev1ac.ServiceSpec().WithSelector(w.labels()).WithPorts(port))
}

// buildIngress returns an Ingress that routes every path of ingress.Host to the Service from buildService.
func (w workload) buildIngress(ingress *v1alpha1.Ingress) *networkingv1ac.IngressApplyConfiguration {
	service := networkingv1ac.IngressServiceBackend().
		WithName(w.name()).
		WithPort(networkingv1ac.ServiceBackendPort().WithName(httpPortName))
	path := networkingv1ac.HTTPIngressPath().
		WithPath("/").
		WithPathType(networkingv1.PathTypePrefix).
		WithBackend(networkingv1ac.IngressBackend().WithService(service))
	rule := networkingv1ac.IngressRule().
		WithHost(ingress.Host).
		WithHTTP(networkingv1ac.HTTPIngressRuleValue().WithPaths(path))

	spec := networkingv1ac.IngressSpec().WithRules(rule)
	if ingress.ClassName != "" {
		spec.WithIngressClassName(ingress.ClassName)
	}
	if ingress.TLSSecretName != "" {
		spec.WithTLS(networkingv1ac.IngressTLS().WithHosts(ingress.Host).WithSecretName(ingress.TLSSecretName))
	}
	return networkingv1ac.Ingress(w.name(), w.namespace).
		WithLabels(w.labels()).
		WithAnnotations(ingress.Annotations).
		WithSpec(spec)
}

// buildDeployment returns the role's Deployment. If w.Replicas is nil, it omits the replica count, so that an
// autoscaler can own the field.
func (w workload) buildDeployment() *appsv1ac.DeploymentApplyConfiguration {
	container := w.buildContainer().
		WithPorts(buildContainerPort(metricsPortName, project.MetricsPort)).
		WithReadinessProbe(buildProbe("/readyz").WithPeriodSeconds(5)).
		WithLivenessProbe(buildProbe("/healthz"))
	if w.hasService {
		container.WithPorts(buildContainerPort(httpPortName, project.HTTPPort))
		// The delay lets every node stop routing to the Pod before the Pod stops listening.
		preStop := corev1ac.LifecycleHandler().WithSleep(corev1ac.SleepAction().WithSeconds(5))
		container.WithLifecycle(corev1ac.Lifecycle().WithPreStop(preStop))
	}
	spec := appsv1ac.DeploymentSpec().WithSelector(w.buildSelector()).WithTemplate(w.buildPodTemplate(container))
	spec.Replicas = w.Replicas
	return appsv1ac.Deployment(w.name(), w.namespace).WithLabels(w.labels()).WithSpec(spec)
}

// buildJob returns a build Job named name, for the daily build of scheduledDate.
func (w workload) buildJob(name, scheduledDate string) *batchv1ac.JobApplyConfiguration {
	template := w.buildPodTemplate(w.buildContainer().WithArgs("--slot", scheduledDate))
	template.Spec.WithRestartPolicy(corev1.RestartPolicyNever)
	return batchv1ac.Job(name, w.namespace).
		WithLabels(w.labels()).
		WithSpec(batchv1ac.JobSpec().WithBackoffLimit(2).WithTemplate(template))
}

// buildPodTemplate returns a Pod template that runs container and meets the restricted Pod Security Standard.
func (w workload) buildPodTemplate(
	container *corev1ac.ContainerApplyConfiguration,
) *corev1ac.PodTemplateSpecApplyConfiguration {
	securityContext := corev1ac.PodSecurityContext().
		WithRunAsNonRoot(true).
		WithSeccompProfile(corev1ac.SeccompProfile().WithType(corev1.SeccompProfileTypeRuntimeDefault))
	spec := w.buildSchedulingSpec().
		WithServiceAccountName(workerServiceAccount).
		WithEnableServiceLinks(false).
		WithContainers(container).
		WithSecurityContext(securityContext)
	return corev1ac.PodTemplateSpec().
		WithLabels(w.labels()).
		WithAnnotations(map[string]string{annotationRevision: w.revision}).
		WithSpec(spec)
}

// buildSchedulingSpec returns a Pod spec that has only the fields from w.Placement and w.imagePullSecrets.
func (w workload) buildSchedulingSpec() *corev1ac.PodSpecApplyConfiguration {
	spec := corev1.PodSpec{
		NodeSelector:      w.Placement.NodeSelector,
		Tolerations:       w.Placement.Tolerations,
		PriorityClassName: w.Placement.PriorityClassName,
		ImagePullSecrets:  w.imagePullSecrets,
	}
	if affinity := w.Placement.NodeAffinity; affinity != nil && affinity.Size() > 0 {
		spec.Affinity = &corev1.Affinity{NodeAffinity: affinity}
	}
	for _, topologyKey := range w.Placement.SpreadAcross {
		spec.TopologySpreadConstraints = append(spec.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey:       topologyKey,
			MaxSkew:           1,
			WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector:     &metav1.LabelSelector{MatchLabels: w.labels()},
		})
	}
	applySpec := corev1ac.PodSpec()
	// The two types have the same JSON encoding, so the conversion cannot fail.
	_ = convertViaJSON(spec, applySpec)
	return applySpec
}

// buildContainer returns the container that runs `footfall worker ROLE`, without ports or probes.
func (w workload) buildContainer() *corev1ac.ContainerApplyConfiguration {
	// GOMEMLIMIT is a soft limit that counts only the Go runtime's memory, so it is 3/4 of the container's limit.
	goMemoryLimit := fmt.Sprintf("%dMiB", w.Resources.Limits.Memory().Value()/4*3>>20)
	resources := corev1ac.ResourceRequirements().WithRequests(w.Resources.Requests).WithLimits(w.Resources.Limits)
	securityContext := corev1ac.SecurityContext().
		WithAllowPrivilegeEscalation(false).
		WithReadOnlyRootFilesystem(true).
		WithCapabilities(corev1ac.Capabilities().WithDrop("ALL"))
	return corev1ac.Container().
		WithName(w.role).
		WithImage(w.image).
		WithArgs("worker", w.role).
		WithResources(resources).
		WithTerminationMessagePolicy(corev1.TerminationMessageFallbackToLogsOnError).
		WithSecurityContext(securityContext).
		WithEnv(corev1ac.EnvVar().WithName("GOMEMLIMIT").WithValue(goMemoryLimit)).
		WithEnv(buildSecretEnvVars(w.secrets, nil)...).
		WithEnv(buildSecretEnvVars(w.optionalSecrets, new(true))...)
}

// buildSecretEnvVars returns an environment variable for each of refs, sorted by name. optional, which may be nil, is
// the value of each secretKeyRef.optional.
func buildSecretEnvVars(refs project.SecretRefs, optional *bool) []*corev1ac.EnvVarApplyConfiguration {
	var envVars []*corev1ac.EnvVarApplyConfiguration
	for _, variable := range slices.Sorted(maps.Keys(refs)) {
		keyRef := corev1ac.SecretKeySelector().WithName(refs[variable].Name).WithKey(refs[variable].Key)
		keyRef.Optional = optional
		envVar := corev1ac.EnvVar().WithName(variable).WithValueFrom(corev1ac.EnvVarSource().WithSecretKeyRef(keyRef))
		envVars = append(envVars, envVar)
	}
	return envVars
}

func buildContainerPort(name string, number int32) *corev1ac.ContainerPortApplyConfiguration {
	return corev1ac.ContainerPort().WithName(name).WithProtocol(corev1.ProtocolTCP).WithContainerPort(number)
}

// buildProbe returns an HTTP probe of path on the metrics port.
func buildProbe(path string) *corev1ac.ProbeApplyConfiguration {
	return corev1ac.Probe().
		WithTimeoutSeconds(3).
		WithHTTPGet(corev1ac.HTTPGetAction().WithPath(path).WithPort(intstr.FromString(metricsPortName)))
}
