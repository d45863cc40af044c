package ingest

import (
	"sync"
	"time"
)

// slowUploadTimeout is the age at which a request that is still uploading its body can be evicted.
const slowUploadTimeout = time.Second

// memoryLimiter bounds the total memory of the requests in flight. When that is exhausted it evicts slow uploads,
// largest first, so that clients that never finish cannot lock out the others.
type memoryLimiter struct {
	// mu also guards the fields reservedBytes and isEvicted of every reservation.
	mu        sync.Mutex
	freeBytes int
	// uploading is the set of reservations whose body has not fully arrived. Only those can be evicted.
	uploading map[*reservation]struct{}
}

// reservation is the memory of one request.
type reservation struct {
	limiter   *memoryLimiter
	startedAt time.Time
	// abortRead makes the request's pending read fail. It is called on eviction.
	abortRead     func()
	reservedBytes int
	isEvicted     bool
}

func newMemoryLimiter(capacityBytes int) *memoryLimiter {
	return &memoryLimiter{freeBytes: capacityBytes, uploading: map[*reservation]struct{}{}}
}

// newReservation returns an empty reservation for a request that is about to read its body. The caller must release it.
func (l *memoryLimiter) newReservation(startedAt time.Time, abortRead func()) *reservation {
	r := &reservation{limiter: l, startedAt: startedAt, abortRead: abortRead}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.uploading[r] = struct{}{}
	return r
}

// resize sets the reservation to sizeBytes, evicting slow uploads if necessary. It returns false if not enough memory
// can be freed, or if r itself has been evicted.
func (r *reservation) resize(sizeBytes int) bool {
	l := r.limiter
	l.mu.Lock()
	defer l.mu.Unlock()
	for !r.isEvicted && sizeBytes-r.reservedBytes > l.freeBytes {
		if !l.evictLargestSlowUploadLocked() {
			return false
		}
	}
	if r.isEvicted {
		return false
	}
	l.setReservedBytesLocked(r, sizeBytes)
	return true
}

// finishUpload records that the request has stopped reading its body, so that it can no longer be evicted.
func (r *reservation) finishUpload() {
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	delete(r.limiter.uploading, r)
}

// release frees the reservation's memory.
func (r *reservation) release() {
	r.limiter.mu.Lock()
	defer r.limiter.mu.Unlock()
	delete(r.limiter.uploading, r)
	r.limiter.setReservedBytesLocked(r, 0)
}

// setReservedBytesLocked sets the size of r without checking the capacity, and updates freeBytes and the gauge
// bytesInFlight. The caller must hold l.mu.
func (l *memoryLimiter) setReservedBytesLocked(r *reservation, sizeBytes int) {
	increase := sizeBytes - r.reservedBytes
	l.freeBytes -= increase
	bytesInFlight.Add(float64(increase))
	r.reservedBytes = sizeBytes
}

// evictLargestSlowUploadLocked aborts the largest upload that is older than slowUploadTimeout, and frees its memory. It
// returns false if there is none.
func (l *memoryLimiter) evictLargestSlowUploadLocked() bool {
	var largest *reservation
	threshold := time.Now().Add(-slowUploadTimeout)
	for r := range l.uploading {
		if r.startedAt.Before(threshold) && (largest == nil || r.reservedBytes > largest.reservedBytes) {
			largest = r
		}
	}
	if largest == nil {
		return false
	}
	largest.isEvicted = true
	largest.abortRead()
	delete(l.uploading, largest)
	l.setReservedBytesLocked(largest, 0)
	return true
}
