package bitmap

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
)

// The serialized state of ClickHouse's groupBitmap aggregate is a format byte, a varint length, and a payload.
const (
	// formatArray is followed by the number of members, and each as a little-endian uint32.
	formatArray = 0
	// formatRoaring is followed by a length in bytes, and a bitmap in the portable Roaring format.
	formatRoaring = 1
	// maxArrayLength is the largest number of members in formatArray.
	maxArrayLength = 32
)

var errInvalidState = errors.New("invalid groupBitmap state")

// EncodeState returns bitmap as a binary string that ClickHouse can cast to AggregateFunction(groupBitmap, UInt32). The
// driver cannot transfer that type directly.
func EncodeState(bitmap *roaring.Bitmap) (string, error) {
	if count := bitmap.GetCardinality(); count <= maxArrayLength {
		state, err := binary.Append([]byte{formatArray, byte(count)}, binary.LittleEndian, bitmap.ToArray())
		return string(state), err
	}
	payload, err := bitmap.ToBytes()
	if err != nil {
		return "", fmt.Errorf("serializing a bitmap: %w", err)
	}
	header := binary.AppendUvarint([]byte{formatRoaring}, uint64(len(payload)))
	return string(append(header, payload...)), nil
}

// DecodeState is the inverse of EncodeState.
func DecodeState(encoded string) (*roaring.Bitmap, error) {
	if encoded == "" {
		return nil, errInvalidState
	}
	// The result may share memory with this copy.
	state := []byte(encoded)
	format := state[0]
	length, lengthSize := binary.Uvarint(state[1:])
	if lengthSize <= 0 {
		return nil, errInvalidState
	}
	payload := state[1+lengthSize:]

	switch {
	case format == formatArray && length <= maxArrayLength:
		members := make([]uint32, length)
		if _, err := binary.Decode(payload, binary.LittleEndian, members); err != nil {
			return nil, fmt.Errorf("%w: %w", errInvalidState, err)
		}
		return roaring.BitmapOf(members...), nil
	case format == formatRoaring:
		bitmap := roaring.New()
		if _, err := bitmap.FromUnsafeBytes(payload); err != nil {
			return nil, fmt.Errorf("%w: %w", errInvalidState, err)
		}
		return bitmap, nil
	default:
		return nil, errInvalidState
	}
}
