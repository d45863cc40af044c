package node

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"footfall.dev/footfall/test/assert"
)

// newPod returns the Pod shop/ingest-0, which has the label role=ingest, and one container with env.
func newPod(env ...corev1.EnvVar) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "ingest-0", Labels: map[string]string{"role": "ingest"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Env: env}}},
	}
}

// newFieldVariable returns an environment variable whose value is the Pod's field at fieldPath.
func newFieldVariable(name, fieldPath string) corev1.EnvVar {
	selector := &corev1.ObjectFieldSelector{FieldPath: fieldPath}
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: selector}}
}

// newSecretVariable returns an environment variable whose value is key in the Secret secretName.
func newSecretVariable(name, secretName, key string, optional bool) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: secretName},
		Key:                  key,
		Optional:             &optional,
	}}}
}

// newFakeClient returns a client of a namespace that has a Secret and a ConfigMap, both called "store".
func newFakeClient() *fake.Clientset {
	metadata := metav1.ObjectMeta{Namespace: "shop", Name: "store"}
	return fake.NewClientset(
		&corev1.Secret{ObjectMeta: metadata, Data: map[string][]byte{"password": []byte("$(IP)$$")}},
		&corev1.ConfigMap{ObjectMeta: metadata, Data: map[string]string{"zone": "UTC"}},
	)
}

func TestEnvironment_ResolvesVariablesInOrder(t *testing.T) {
	pod := newPod(
		newFieldVariable("IP", "status.podIP"),
		newFieldVariable("ROLE", "metadata.labels['role']"),
		newSecretVariable("PASSWORD", "store", "password", false),
		newSecretVariable("NO_KEY", "store", "user", true),
		newSecretVariable("NO_SECRET", "other", "user", true),
		corev1.EnvVar{Name: "TEXT", Value: "$(IP) $$(IP) $(ZONE) $(PASSWORD) $("},
		corev1.EnvVar{Name: "ZONE", ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{
			LocalObjectReference: corev1.LocalObjectReference{Name: "store"},
			Key:                  "zone",
		}}},
	)
	env := environment{}
	assert.NoError(t, env.addContainerVariables(t.Context(), newFakeClient().CoreV1(), pod, "127.1.2.3"))
	assert.DeepEqual(t, "variables", env.toList(), []string{
		"IP=127.1.2.3", "PASSWORD=$(IP)$$", "ROLE=ingest", "TEXT=127.1.2.3 $(IP) $(ZONE) $(IP)$$ $(", "ZONE=UTC",
	})

	container := &corev1.Container{Command: []string{"/footfall", "$(ROLE)"}, Args: []string{"--zone=$(ZONE)"}}
	assert.DeepEqual(t, "arguments", expandArguments(container, env), []string{"ingest", "--zone=UTC"})
}

// A required variable whose Secret, key or field does not exist gives an error that names what is missing.
func TestEnvironment_UnresolvableVariable(t *testing.T) {
	core := newFakeClient().CoreV1()
	for expectedError, variable := range map[string]corev1.EnvVar{
		`Secret store has no key "user"`: newSecretVariable("USER", "store", "user", false),
		`"other" not found`:              newSecretVariable("USER", "other", "user", false),
		"spec.colour":                    newFieldVariable("COLOUR", "spec.colour"),
	} {
		assert.Contains(t, environment{}.addContainerVariables(t.Context(), core, newPod(variable), ""), expectedError)
	}
}

func TestPodState_PhaseFollowsRestartPolicy(t *testing.T) {
	for _, test := range []struct {
		policy        corev1.RestartPolicy
		exitCode      int32
		expectedPhase corev1.PodPhase
	}{
		{policy: corev1.RestartPolicyAlways, exitCode: 0, expectedPhase: corev1.PodRunning},
		{policy: corev1.RestartPolicyOnFailure, exitCode: 1, expectedPhase: corev1.PodRunning},
		{policy: corev1.RestartPolicyOnFailure, exitCode: 0, expectedPhase: corev1.PodSucceeded},
		{policy: corev1.RestartPolicyNever, exitCode: 0, expectedPhase: corev1.PodSucceeded},
		{policy: corev1.RestartPolicyNever, exitCode: 3, expectedPhase: corev1.PodFailed},
	} {
		t.Run(fmt.Sprintf("%s after exit code %d", test.policy, test.exitCode), func(t *testing.T) {
			state := restorePodState(newPod())
			state.setRunning(nil, true)
			state.setTerminated(test.exitCode, "", metav1.Now())
			if !state.isRunAllowed(test.policy) {
				state.setTerminalPhase()
			}
			assert.Equal(t, "phase", state.phase, test.expectedPhase)
			assert.Equal(t, "ready", state.Ready, false)
		})
	}
}

func TestPodState_CountsRestarts(t *testing.T) {
	pod := newPod()
	state := restorePodState(pod)
	checkCounts := func(step string, expectedRestartCount, expectedPreviousRun int32) {
		t.Helper()
		assert.Equal(t, step+": restart count", state.RestartCount, expectedRestartCount)
		assert.Equal(t, step+": previous run", state.previousRunIndex(), expectedPreviousRun)
	}
	state.setWaiting("CreateContainerConfigError", "")
	state.setRunning(nil, true)
	checkCounts("first run", 0, -1)

	state.setTerminated(1, "", metav1.Now())
	state.setWaiting("CrashLoopBackOff", "")
	checkCounts("back-off", 0, 0)

	state.setRunning(nil, true)
	checkCounts("second run", 1, 0)

	state.applyToPod(pod, metav1.Now())
	state = restorePodState(pod)
	assert.Equal(t, "ready after the node restarts", state.Ready, false)
	assert.Equal(t, "policy Never allows another run", state.isRunAllowed(corev1.RestartPolicyNever), false)
	state.setRunning(nil, true)
	checkCounts("run after the node restarts", 2, 1)
}

func TestReadinessTracker_NeedsConsecutiveFailures(t *testing.T) {
	probe := &corev1.Probe{SuccessThreshold: 1, FailureThreshold: 2}
	// Each character is one probe. "+" means passed in results, and ready in expected.
	const (
		results  = "--+-+--+"
		expected = "--++++-+"
	)
	var tracker readinessTracker
	for i := range results {
		tracker.recordResult(results[i] == '+', probe)
		assert.Equal(t, "ready after "+results[:i+1], tracker.ready, expected[i] == '+')
	}
}

func TestAddressPool_AddressesAreUniqueAcrossNodes(t *testing.T) {
	seen := map[string]bool{}
	for _, nodePort := range []uint16{20000, 20001, 20256} {
		pool := newAddressPool(nodePort)
		var lastIP string
		for range 254 {
			ip, err := pool.allocate()
			assert.NoError(t, err)
			if seen[ip] || !strings.HasPrefix(ip, "127.") {
				t.Fatalf("address %s is a duplicate, or is not a loopback address", ip)
			}
			seen[ip] = true
			lastIP = ip
		}
		_, err := pool.allocate()
		assert.Contains(t, err, "at most 254 Pods")

		pool.release(lastIP)
		ip, err := pool.allocate()
		assert.NoError(t, err)
		assert.Equal(t, "address after a release", ip, lastIP)
	}
}
