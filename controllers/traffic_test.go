package controllers

import (
	"context"
	"errors"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// TestTraffic_SurvivesRestartAndExpires checks that a TrackingConfig keeps its event counts while the trafficCache is
// empty, as after an operator restart, and that counts older than trafficWindow are dropped.
func TestTraffic_SurvivesRestartAndExpires(t *testing.T) {
	object := &v1alpha1.TrackingConfig{ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop"}}
	object.Status = v1alpha1.TrackingConfigStatus{
		Accepted:         new(int64(7)),
		Rejected:         new(int64(1)),
		Warnings:         new(int64(2)),
		RejectedByReason: map[string]int64{"no_id": 1},
	}
	initialStatus := *object.Status.DeepCopy()
	var traffic trafficCache
	traffic.copyToStatus(object)
	assert.DeepEqual(t, "status before the first update", object.Status, initialStatus)

	noon := time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC)
	storedWatermark := noon.Add(2 * time.Minute)
	var counter trafficCounter
	assert.NoError(t, counter.minutes.Advance(noon, storedWatermark, func(_, _ time.Time) (trafficByMinute, error) {
		return trafficByMinute{
			{StartUnix: noon.Unix(), Key: trafficKey{source: "web"}}:                           {Rows: 5},
			{StartUnix: noon.Unix(), Key: trafficKey{source: "web", rejectionReason: "no_id"}}: {Rows: 1},
			{StartUnix: noon.Unix() + 60, Key: trafficKey{source: "web", hasWarning: true}}:    {Rows: 2},
			{StartUnix: noon.Unix(), Key: trafficKey{source: "app"}}:                           {Rows: 9},
		}, nil
	}))
	getStatusAt := func(now time.Time) v1alpha1.TrackingConfigStatus {
		// storedWatermark, the time up to which events are counted, is unchanged, so advance needs no database.
		assert.NoError(t, counter.advance(t.Context(), nil, storedWatermark, now))
		traffic.update("shop", counter.sumBySource(), nil)
		traffic.copyToStatus(object)
		return object.Status
	}
	assert.DeepEqual(t, "status within the window", getStatusAt(noon.Add(time.Hour)), initialStatus)
	assert.DeepEqual(t, "status after the first minute expired", getStatusAt(noon.Add(61*time.Minute)),
		v1alpha1.TrackingConfigStatus{Accepted: new(int64(2)), Rejected: new(int64(0)), Warnings: new(int64(2))})
}

// sourceListClient is a client whose List returns err or, if that is nil, the TrackingConfig shop/web.
type sourceListClient struct {
	client.Client
	err error
}

func (c sourceListClient) List(_ context.Context, list client.ObjectList, _ ...client.ListOption) error {
	if c.err != nil {
		return c.err
	}
	web := v1alpha1.TrackingConfig{ObjectMeta: metav1.ObjectMeta{Name: "web", Namespace: "shop"}}
	list.(*v1alpha1.TrackingConfigList).Items = []v1alpha1.TrackingConfig{web}
	return nil
}

func TestCacheTraffic_EnqueuesChangeAfterListFailure(t *testing.T) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[reconcile.Request]())
	defer queue.ShutDown()
	o := &operator{client: sourceListClient{err: errors.New("list failed")}, traffic: trafficCache{queue: queue}}
	bySource := map[string]sourceTraffic{"web": {accepted: 5}}
	assert.Contains(t, o.cacheTraffic(t.Context(), "shop", bySource), "list failed")

	o.client = sourceListClient{}
	assert.NoError(t, o.cacheTraffic(t.Context(), "shop", bySource))
	assert.Equal(t, "enqueued TrackingConfigs", queue.Len(), 1)
}
