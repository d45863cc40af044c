package node

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

const podWriteRetryDelay = time.Second

// bindPod schedules the Pod on this node, unless it is scheduled or being deleted.
func (r *podRunner) bindPod(ctx context.Context) {
	r.writePodWithRetry(ctx, "bind", func(pods corev1client.PodInterface, pod *corev1.Pod) error {
		if pod.Spec.NodeName != "" || pod.DeletionTimestamp != nil {
			return nil
		}
		return pods.Bind(ctx, &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName},
		}, metav1.CreateOptions{})
	})
}

// updatePodStatus writes r.state to the Pod's status. Like every write in this file, it blocks and retries while the
// API server is unavailable.
func (r *podRunner) updatePodStatus(ctx context.Context) {
	r.writePodWithRetry(ctx, "update the status of", func(pods corev1client.PodInterface, pod *corev1.Pod) error {
		r.copyState().applyToPod(pod, metav1.Now())
		_, err := pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		return err
	})
}

// deletePod completes a graceful deletion, after the Pod's process has exited.
func (r *podRunner) deletePod(ctx context.Context) {
	r.writePodWithRetry(ctx, "delete", func(pods corev1client.PodInterface, pod *corev1.Pod) error {
		return pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)),
			Preconditions:      metav1.NewUIDPreconditions(string(pod.UID)),
		})
	})
}

// writePodWithRetry calls write with the latest version of the Pod until it succeeds, the Pod no longer exists, or ctx
// ends. operation describes write in the log. A Pod with the same name and another UID counts as deleted. A conflict is
// retried at once, and any other error is logged and retried after podWriteRetryDelay.
func (r *podRunner) writePodWithRetry(
	ctx context.Context, operation string, write func(corev1client.PodInterface, *corev1.Pod) error,
) {
	pods := r.node.Client.CoreV1().Pods(r.pod.Namespace)
	for {
		pod, err := pods.Get(ctx, r.pod.Name, metav1.GetOptions{})
		if err == nil && pod.UID == r.pod.UID {
			err = write(pods, pod)
		}
		if err == nil || apierrors.IsNotFound(err) || ctx.Err() != nil {
			return
		}
		if !apierrors.IsConflict(err) {
			slog.Warn("cannot "+operation+" a Pod", "namespace", r.pod.Namespace, "pod", r.pod.Name, "error", err)
			time.Sleep(podWriteRetryDelay)
		}
	}
}
