package event

import (
	"encoding/binary"
	"errors"
	"fmt"
	"time"
)

// A Kafka record is a concatenation of encoded events. Each has this layout, with little-endian integers:
//
//	offset  size  content
//	0       1     encodingVersion
//	1       1     flags
//	2       8     Timestamp, in Unix milliseconds
//	10      8     ReceivedAt, in Unix nanoseconds
//	18      1     the number of strings
//	19            each of stringFields, as a varint length and its bytes
//
// New strings must be added at the end, so that every version can decode the records of every other.
const (
	encodingVersion = 1
	headerBytes     = 19

	flagTrusted = 1 << 0
	flagBot     = 1 << 1
)

// maxYear is the last full year that a DateTime64 column with nanoseconds can store.
const maxYear = 2261

var (
	errTruncatedRecord     = errors.New("the record ends in the middle of an event")
	errTimestampOutOfRange = errors.New("the record has a time outside the years 1900 to 2261")
)

// isStorableTime reports whether ClickHouse can store t.
func isStorableTime(t time.Time) bool { return !t.Before(minTimestamp) && t.UTC().Year() <= maxYear }

// stringFields returns the event's strings in the order in which they are encoded.
func (e *Event) stringFields() [18]*string {
	return [...]*string{
		&e.MessageID, &e.Source, &e.Type, &e.Name, &e.Sender, &e.UserID, &e.AnonymousID, &e.SessionID, &e.Page,
		&e.Properties, &e.Context, &e.Traits, &e.ImportID, &e.Refusal.Reason, &e.Refusal.Detail, &e.Refusal.Body,
		&e.Links, &e.Warning,
	}
}

// AppendEncoded appends the event's encoding to record, and returns the extended record.
func (e *Event) AppendEncoded(record []byte) []byte {
	var flags byte
	if e.Trusted {
		flags |= flagTrusted
	}
	if e.Bot {
		flags |= flagBot
	}
	record = append(record, encodingVersion, flags)
	record = binary.LittleEndian.AppendUint64(record, uint64(e.Timestamp.UnixMilli()))
	record = binary.LittleEndian.AppendUint64(record, uint64(e.ReceivedAt.UnixNano()))
	fields := e.stringFields()
	record = append(record, byte(len(fields)))
	for _, field := range fields {
		record = appendString(record, *field)
	}
	return record
}

// appendString appends the length of value as a varint, and then its bytes.
func appendString(buffer []byte, value string) []byte {
	buffer = binary.AppendUvarint(buffer, uint64(len(value)))
	return append(buffer, value...)
}

// Decode overwrites e with the first event in record, and returns the rest of record. The event's strings share memory
// with record. After an error, rest is empty.
func (e *Event) Decode(record string) (rest string, err error) {
	if len(record) < headerBytes {
		return "", errTruncatedRecord
	}
	header := []byte(record[:headerBytes])
	if header[0] != encodingVersion {
		return "", fmt.Errorf("the record is in format %d, and this version reads format %d",
			header[0], encodingVersion)
	}
	*e = Event{
		Trusted:    header[1]&flagTrusted != 0,
		Bot:        header[1]&flagBot != 0,
		Timestamp:  time.UnixMilli(int64(binary.LittleEndian.Uint64(header[2:]))),
		ReceivedAt: time.Unix(0, int64(binary.LittleEndian.Uint64(header[10:]))),
	}
	// For such a time, ClickHouse would reject the whole batch on every attempt.
	if !isStorableTime(e.Timestamp) || !isStorableTime(e.ReceivedAt) {
		return "", errTimestampOutOfRange
	}

	rest = record[headerBytes:]
	fields := e.stringFields()
	for i := range int(header[18]) {
		length, start := binary.Uvarint([]byte(rest[:min(len(rest), binary.MaxVarintLen64)]))
		if start <= 0 || length > uint64(len(rest)-start) {
			return "", errTruncatedRecord
		}
		end := start + int(length)
		// Strings that a later version added are skipped.
		if i < len(fields) {
			*fields[i] = rest[start:end]
		}
		rest = rest[end:]
	}
	return rest, nil
}
