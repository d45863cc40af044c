package ingest

import (
	"fmt"
	"iter"
	"log/slog"
	"math"
	"net/http"
	"strconv"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

// maxReportedRefusals is the number of refusals that a response describes. A refusal is a message that is rejected as
// invalid, and stored with the reason instead of as an event.
const maxReportedRefusals = 10

// trackingRequest is the state of one request that sends messages.
type trackingRequest struct {
	w         http.ResponseWriter
	r         *http.Request
	startedAt time.Time
	// source is the compiled TrackingConfig of the write key. It is nil until that key has been recognized.
	source *source

	// batch holds the encoded events and refusals, and batchBytes is their size.
	batch      *kafka.ProduceBatch
	batchBytes int
	response   trackingResponse
	// refusalReasons and warnings hold one metric label for each refusal, and for each accepted event with a warning.
	refusalReasons []string
	warnings       []string
}

// trackingResponse is the body of a 200.
type trackingResponse struct {
	Accepted int `json:"accepted"`
	Refused  int `json:"refused"`
	// Refusals describes the first maxReportedRefusals of them.
	Refusals []reportedRefusal `json:"refusals,omitempty"`
	// Success is always true. It is part of Segment's protocol.
	Success bool `json:"success"`
}

// reportedRefusal tells the client why one message was refused.
type reportedRefusal struct {
	// Index is that of the message in the batch.
	Index  int    `json:"index"`
	Reason string `json:"reason"`
	Detail string `json:"detail"`
}

// serveMessages handles a request with one message of messageType, or with a batch if messageType is "".
func (s *server) serveMessages(w http.ResponseWriter, r *http.Request, messageType string) {
	request := &trackingRequest{w: w, r: r, startedAt: time.Now(), response: trackingResponse{Success: true}}
	err := s.produceMessages(request, messageType)
	request.recordMetrics(err)
	if err != nil {
		workers.WriteError(w, err)
		return
	}
	workers.WriteJSON(w, http.StatusOK, &request.response)
}

// produceMessages authorizes the request, reads and decodes its body, and returns when Kafka has acknowledged its
// events. Its error is always a wire.Error.
func (s *server) produceMessages(request *trackingRequest, messageType string) error {
	// A key in the header is checked before any of the body is read.
	if key, _, _ := request.r.BasicAuth(); key != "" {
		if err := s.authorizeRequest(request, []byte(key)); err != nil {
			return err
		}
	}
	memory := s.memoryLimiter.newReservation(request.startedAt, request.abortRead)
	defer memory.release()
	body, err := readBody(request.r, memory)
	if err != nil {
		return err
	}
	err = s.decodeBody(request, body.data, messageType)
	body.release()
	if err != nil {
		return err
	}
	if !memory.resize(requestOverheadBytes + request.batchBytes) {
		return errOverloaded
	}
	if err := s.producer.Write(request.r.Context(), request.batch); err != nil {
		// The cause is only logged, because it names brokers and the client may be anyone.
		slog.Warn("cannot store a request", "error", err)
		return newHTTPError(http.StatusServiceUnavailable, "unavailable", "the events were not stored; send them again")
	}
	return nil
}

// abortRead makes a pending read of the request's body fail.
func (t *trackingRequest) abortRead() {
	// If the deadline cannot be set, the connection is closed and the read has already failed.
	_ = http.NewResponseController(t.w).SetReadDeadline(time.Now())
}

// authorizeRequest sets request.source to the source of writeKey, and checks that the source accepts the request.
func (s *server) authorizeRequest(request *trackingRequest, writeKey []byte) error {
	source, err := s.sources.findByWriteKey(writeKey)
	if err != nil {
		return err
	}
	request.source = source
	return source.checkAcceptsEvents(request.r)
}

// decodeBody decodes body into request.batch, and counts its messages in request.response. It also authorizes the
// request if its write key is in the body, and applies the source's rate limit, setting Retry-After if that is
// exceeded. It blocks until a decoder is free.
func (s *server) decodeBody(request *trackingRequest, body []byte, messageType string) error {
	decoder := <-s.decoderPool
	defer func() {
		decoder.ReleaseMemory()
		s.decoderPool <- decoder
	}()
	if err := decoder.Parse(body, messageType); err != nil {
		return newBadRequestError(err)
	}
	if request.source == nil {
		if err := s.authorizeRequest(request, decoder.WriteKey()); err != nil {
			return err
		}
	}

	now := time.Now()
	limiter := request.source.rateLimiter
	retryAfter := limiter.tryAcquire(now, decoder.MessageCount())
	if retryAfter > 0 {
		request.w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(retryAfter.Seconds()))))
		return newHTTPError(http.StatusTooManyRequests, "rate",
			fmt.Sprintf("this source may send %d events a second", limiter.eventsPerSecond))
	}

	info := &tracking.RequestInfo{
		Source:        request.source.Source,
		ReceivedAt:    s.receiveClock.Reserve(now, decoder.MessageCount()),
		UserAgent:     []byte(request.r.UserAgent()),
		ClientAddress: request.source.trustedProxies.ClientAddress(request.r),
	}
	request.batch = s.producer.NewBatch()
	return request.addEvents(decoder.Events(info))
}

// addEvents encodes events into t.batch, keyed by sender (the user id, or else the anonymous id), and counts them in
// t.response. Refusals go to Kafka too, so that they are stored. It fails if the batch exceeds tracking.MaxEventBytes.
func (t *trackingRequest) addEvents(events iter.Seq2[int, *event.Event]) error {
	for index, e := range events {
		t.batchBytes += t.batch.Add(e.Sender, e.AppendEncoded)
		if t.batchBytes > tracking.MaxEventBytes {
			return newBadRequestError(
				fmt.Errorf("%w: its events come to more than %d bytes", tracking.ErrTooLarge, tracking.MaxEventBytes))
		}
		t.countEvent(index, e)
	}
	return nil
}

// countEvent adds e, the result of the message at index, to the response and to the metric labels.
func (t *trackingRequest) countEvent(index int, e *event.Event) {
	if e.Refusal.Reason == "" {
		t.response.Accepted++
		if e.Warning != "" {
			t.warnings = append(t.warnings, e.Warning)
		}
		return
	}
	t.response.Refused++
	t.refusalReasons = append(t.refusalReasons, e.Refusal.Reason)
	if t.response.Refused <= maxReportedRefusals {
		refusal := reportedRefusal{Index: index, Reason: e.Refusal.Reason, Detail: e.Refusal.Detail}
		t.response.Refusals = append(t.response.Refusals, refusal)
	}
}
