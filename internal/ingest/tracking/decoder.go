// Package tracking decodes the requests of Segment's tracking protocol into events.
//
// It is the core of the ingest worker. [Compile] turns a TrackingConfig into a [Source]. For each request,
// [Decoder.Parse] checks the body as a whole, and [Decoder.Events] converts each message into an event that is
// normalized, enriched and validated, or into a refusal, which records why the message was rejected. One invalid
// message never fails the others.
package tracking

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/ingest/enrich"
)

// Limits of one request. Segment's own are 500 KB and 2,500 messages.
const (
	// MaxBodyBytes is the maximum size of a body, both as it is sent and decompressed.
	MaxBodyBytes = 4 << 20
	// MaxMessages is the maximum number of messages in a batch.
	MaxMessages = 20_000
	// MaxEventBytes limits the sum of the sizes of all the events of one HTTP request, as encoded for Kafka. It is not
	// a limit per event. The sum can exceed the size of the body, because the batch's context is copied into each
	// event.
	MaxEventBytes = 16 << 20
	// maxValueCount bounds the parser's memory, which is about 100 bytes for each JSON value however short.
	maxValueCount = 400_000
)

// ErrTooLarge is wrapped by every error that a smaller request would avoid.
var ErrTooLarge = errors.New("the request is too large")

// Decoder converts the body of a tracking request into events. It handles one request at a time, and reuses its memory
// for the next. It is not safe for concurrent use.
type Decoder struct {
	userAgents *enrich.UserAgentParser
	geoIP      *enrich.GeoIPResolver

	gzipReader   gzip.Reader
	decompressed bytes.Buffer
	parser       fastjson.Parser
	// arena allocates the JSON values that the decoder adds to the current message.
	arena  fastjson.Arena
	output outputBuffer
	// lastValueCount and totalValueCount are upper bounds on the number of JSON values in the last request, and in all
	// requests that parser has read.
	lastValueCount  int
	totalValueCount int

	// The following fields describe the current request.

	// singleMessageType is the type of the only message, or "" if the request is a batch.
	singleMessageType string
	messages          []*fastjson.Value
	// writeKey, batchSentAt and batchContext are top-level fields of the body. Each may be nil.
	writeKey     *fastjson.Value
	batchSentAt  *fastjson.Value
	batchContext *fastjson.Value
	// userAgentBudget limits how many uncached user agents the request may parse.
	userAgentBudget enrich.RequestBudget

	// The following fields describe the current message.

	message message
	// properties, context and traits become the event's fields of those names.
	properties canonicaljson.Object
	context    canonicaljson.Object
	traits     canonicaljson.Object
	// contextPage and contextTraits are editable copies of context.page and context.traits.
	contextPage   canonicaljson.Object
	contextTraits canonicaljson.Object
	// enrichedFields are added to the context, unless the client sent the same keys.
	enrichedFields []enrich.ContextField
	externalIDs    []identity.ExternalID
	// removedTraits names the traits that were removed because the source may not set them.
	removedTraits []string
	// isSchemaChecked is false if the message was rejected before the tracking plan was applied. Otherwise rejectedKeys
	// is the set of the properties that violate it.
	isSchemaChecked bool
	rejectedKeys    map[string]bool
}

// NewDecoder returns a decoder that enriches events with userAgents and geoIP.
func NewDecoder(userAgents *enrich.UserAgentParser, geoIP *enrich.GeoIPResolver) *Decoder {
	return &Decoder{userAgents: userAgents, geoIP: geoIP}
}

// Parse reads a request's body, which may be gzipped, and keeps its messages for Events. It replaces invalid UTF-8. The
// body is a batch if messageType is "", and otherwise a single message of that type. An error means that the whole
// request is invalid, and its message is for the client.
func (d *Decoder) Parse(body []byte, messageType string) error {
	d.singleMessageType = messageType
	d.messages = nil
	d.output.data = d.output.data[:0]

	body, err := d.decompress(body)
	if err != nil {
		return err
	}
	if len(body) > MaxBodyBytes {
		return fmt.Errorf("%w: the body unpacks to more than %d bytes", ErrTooLarge, MaxBodyBytes)
	}
	d.lastValueCount = estimateValueCount(body)
	if d.lastValueCount > maxValueCount {
		return fmt.Errorf("%w: the body has more than %d commas and brackets", ErrTooLarge, maxValueCount)
	}
	d.totalValueCount += d.lastValueCount
	if !utf8.Valid(body) {
		body = bytes.ToValidUTF8(body, []byte(string(utf8.RuneError)))
	}
	root, err := d.parser.ParseBytes(body)
	if err != nil {
		return newSyntaxError(err)
	}
	if root.Type() != fastjson.TypeObject {
		return errors.New("the body is not a JSON object")
	}

	d.writeKey = root.Get("writeKey")
	d.batchSentAt = nil
	d.batchContext = nil
	if messageType == "" {
		return d.readBatch(root)
	}
	d.messages = []*fastjson.Value{root}
	return nil
}

// decompress returns body, decompressed if it is gzipped, up to one byte more than MaxBodyBytes. It detects gzip by its
// magic number, because clients' headers are unreliable and no JSON starts with those bytes.
func (d *Decoder) decompress(body []byte) ([]byte, error) {
	if !bytes.HasPrefix(body, []byte("\x1f\x8b")) {
		return body, nil
	}
	d.decompressed.Reset()
	err := d.gzipReader.Reset(bytes.NewReader(body))
	if err == nil {
		_, err = d.decompressed.ReadFrom(io.LimitReader(&d.gzipReader, MaxBodyBytes+1))
	}
	if err != nil {
		return nil, fmt.Errorf("the gzip data is truncated or corrupt: %w", err)
	}
	return d.decompressed.Bytes(), nil
}

// estimateValueCount returns an upper bound on the number of JSON values in body, far faster than parsing would.
func estimateValueCount(body []byte) int {
	return 1 + bytes.Count(body, []byte(",")) + bytes.Count(body, []byte("[")) + bytes.Count(body, []byte("{"))
}

// newSyntaxError shortens an error of the parser to its cause. The original has a prefix for each level of nesting, and
// quotes the unparsed input.
func newSyntaxError(parseErr error) error {
	cause, _, _ := strings.Cut(parseErr.Error(), "; unparsed tail")
	if strings.Contains(cause, "too big depth") {
		return fmt.Errorf("the JSON is nested more than %d deep", fastjson.MaxDepth)
	}
	for strings.HasPrefix(cause, "cannot parse") && strings.Contains(cause, ": ") {
		_, cause, _ = strings.Cut(cause, ": ")
	}
	return fmt.Errorf("the body is not JSON: %.100s", cause)
}

// readBatch stores in d the messages of the batch request root, and the top-level sentAt and context, which apply to
// all of them. It returns an error if the batch is missing or too large.
func (d *Decoder) readBatch(root *fastjson.Value) error {
	batch := root.Get("batch")
	if batch == nil || batch.Type() != fastjson.TypeArray {
		return errors.New(`the body has no list named "batch"`)
	}
	messages := batch.GetArray()
	if len(messages) > MaxMessages {
		return fmt.Errorf("%w: the batch has %d messages, and the limit is %d", ErrTooLarge, len(messages), MaxMessages)
	}
	d.batchSentAt = root.Get("sentAt")
	d.batchContext = root.Get("context")
	if d.batchContext != nil {
		// The context is serialized only to measure it.
		const maxCopiedBytes = MaxEventBytes / 2
		d.output.data = d.batchContext.MarshalTo(d.output.data[:0])
		if len(d.output.data) > maxCopiedBytes/max(len(messages), 1) {
			return fmt.Errorf("%w: the batch's context, copied to each message, comes to more than %d bytes",
				ErrTooLarge, maxCopiedBytes)
		}
	}
	d.messages = messages
	return nil
}

// WriteKey returns the body's writeKey, or else that of its first message, or nil. It is valid until the next Parse.
func (d *Decoder) WriteKey() []byte {
	if d.writeKey == nil && len(d.messages) > 0 {
		return d.messages[0].GetStringBytes("writeKey")
	}
	return d.writeKey.GetStringBytes()
}

// MessageCount returns the number of messages in the current request.
func (d *Decoder) MessageCount() int { return len(d.messages) }

// ReleaseMemory discards the decoder's buffers if they have grown unusually large. Call it after each request. Each of
// the parser's cached values keeps the capacity of the largest array that it has ever held, so many medium requests can
// grow the parser as much as a large one.
func (d *Decoder) ReleaseMemory() {
	hadLargeRequest := d.lastValueCount > maxValueCount/8 || len(d.output.data) > MaxBodyBytes
	if hadLargeRequest || d.totalValueCount > 2*maxValueCount {
		*d = *NewDecoder(d.userAgents, d.geoIP)
	}
}
