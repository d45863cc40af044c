package bitmap

import (
	"encoding/hex"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"footfall.dev/footfall/test/assert"
)

// The encoding is that of ClickHouse's AggregateFunction(groupBitmap, UInt32), in which all bitmaps are stored.
func TestGolden_State(t *testing.T) {
	run := roaring.New()
	run.AddRange(10, 43)
	run.RunOptimize()
	for encoded, bitmap := range map[string]*roaring.Bitmap{
		"0000":                               roaring.New(),
		"00030100000002000000ffff0f00":       roaring.BitmapOf(1, 2, 1<<20-1),
		"010f3b300000010000200001000a002000": run,
	} {
		state, err := EncodeState(bitmap)
		assert.NoError(t, err)
		assert.Equal(t, "encoded state", hex.EncodeToString([]byte(state)), encoded)

		stored, err := hex.DecodeString(encoded)
		assert.NoError(t, err)
		decoded, err := DecodeState(string(stored))
		assert.NoError(t, err)
		assert.DeepEqual(t, "decoded members", decoded.ToArray(), bitmap.ToArray())
	}
}

// Stored bitmaps and the views that read them split a dense id (the integer that stands for a person, in the SQL column
// number) into a bucket and an offset at bit 20.
func TestGolden_Buckets(t *testing.T) {
	set := Set{}
	set.Add(3<<20 + 5)
	assert.DeepEqual(t, "members of bucket 3", set[3].ToArray(), []uint32{5})
	assert.Equal(t, "bucket SQL", BucketSQL, "toUInt32(bitShiftRight(number, 20))")
	assert.Equal(t, "offset SQL", OffsetSQL, "toUInt32(bitAnd(number, 1048575))")
	assert.Equal(t, "dense id SQL", DenseIDSQL, "bitShiftLeft(toUInt64(bucket), 20) + arrayJoin(bitmapToArray(bitmap))")
}
