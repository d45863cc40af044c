package controllers

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1client "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const (
	leaseName = "footfall-operator"
	// leaseDuration can be long: a standby waits for it only if the leader's Pod is lost without a shutdown, and the
	// workers keep processing events without an operator.
	leaseDuration      = 30 * time.Second
	leaseRenewDeadline = 20 * time.Second
)

// LeaderElection configures the election of the one operator replica that reconciles.
type LeaderElection struct {
	// Identity is the Pod's name, without a random suffix, so that a restarted container reacquires its own Lease
	// immediately. If it is empty, leader election is disabled.
	Identity string
	// Namespace is the namespace of the Lease.
	Namespace string
}

// configure sets options so that the manager acquires the Lease before it reconciles, and releases it on shutdown.
func (e LeaderElection) configure(restConfig *rest.Config, options *manager.Options) error {
	if e.Identity == "" {
		return nil
	}
	// A request timeout keeps one hung request from using up leaseRenewDeadline.
	leaseConfig := rest.CopyConfig(restConfig)
	leaseConfig.Timeout = leaseRenewDeadline / 4
	leaseClient, err := coordinationv1client.NewForConfig(leaseConfig)
	if err != nil {
		return fmt.Errorf("creating the Lease client: %w", err)
	}

	options.LeaderElection = true
	options.LeaderElectionID = leaseName
	options.LeaderElectionReleaseOnCancel = true
	options.LeaseDuration = new(leaseDuration)
	options.RenewDeadline = new(leaseRenewDeadline)
	options.LeaderElectionResourceLockInterface = &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: e.Namespace, Name: leaseName},
		LockConfig: resourcelock.ResourceLockConfig{Identity: e.Identity},
		Client:     leaseClient,
	}
	return nil
}
