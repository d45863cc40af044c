package clickhouse

import "encoding/binary"

// PackedArraySQL returns the SQL of an aggregate that concatenates the values of an integer expression into one
// little-endian binary String. The driver reads that many times faster than an Array. Decode it with UnpackArray.
func PackedArraySQL(expression string) string {
	return "reinterpretAsString(groupArray(" + expression + "))"
}

// UnpackArray decodes a result of PackedArraySQL that holds count integers. The count is needed because ClickHouse
// strips the trailing zero bytes.
func UnpackArray[T uint16 | uint32 | int64 | uint64](packed []byte, count uint64) []T {
	values := make([]T, count)
	packed = append(packed, make([]byte, binary.Size(values)-len(packed))...)
	// Decode fails only on a short buffer, and packed was just padded to the full length.
	_, _ = binary.Decode(packed, binary.LittleEndian, values)
	return values
}
