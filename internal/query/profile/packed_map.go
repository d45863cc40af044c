package profile

import (
	"encoding/binary"
	"iter"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// targetBlockBytes is the uncompressed size at which a PackedMapBuilder starts a new block. PackedMap.Set splits a
	// block that has grown to twice this size.
	targetBlockBytes = 8 << 10
	// blockOverheadBytes approximates the memory of a packedBlock apart from its key and data.
	blockOverheadBytes = 64
)

// The constructors fail only for invalid options.
var (
	blockEncoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false))
	blockDecoder, _ = zstd.NewReader(nil)
)

// decodeBufferPool holds *[]byte buffers for decompressed blocks.
var decodeBufferPool = sync.Pool{New: func() any { return new([]byte) }}

// PackedMap is a map from string to string that stores its entries sorted by key, in small zstd-compressed blocks. It
// takes a fraction of the memory of a Go map, and has few pointers for the garbage collector to scan. A lookup
// decompresses one block, which takes some microseconds. An empty value is the same as no entry.
//
// It is safe for concurrent use. The zero value is an empty map.
type PackedMap struct {
	mu sync.RWMutex
	// blocks is sorted by firstKey.
	blocks    []packedBlock
	sizeBytes int64
}

// packedBlock holds consecutive entries of a PackedMap.
type packedBlock struct {
	firstKey string
	// compressed decompresses to alternating keys and values, each preceded by its length as a uvarint.
	compressed []byte
}

// Bytes returns the approximate memory use of the map.
func (m *PackedMap) Bytes() int64 {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.sizeBytes
}

// Get returns the value of key, or the empty string if there is none.
func (m *PackedMap) Get(key string) string {
	m.mu.RLock()
	defer m.mu.RUnlock()

	if len(m.blocks) == 0 {
		return ""
	}
	for entryKey, value := range m.blocks[m.findBlockIndex(key)].decodeEntries() {
		if string(entryKey) == key {
			return string(value)
		}
	}
	return ""
}

// Set stores value under key, or deletes key if value is empty. It decompresses and rebuilds the key's block.
func (m *PackedMap) Set(key, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()

	type entry struct{ key, value string }
	entries := []entry{{key: key, value: value}}
	uncompressedBytes := len(value)
	// m.blocks[start:end] is replaced: the key's block, or nothing if the map is empty.
	var start, end int
	if len(m.blocks) > 0 {
		start = m.findBlockIndex(key)
		end = start + 1
		m.sizeBytes -= m.blocks[start].sizeBytes()
		for otherKey, otherValue := range m.blocks[start].decodeEntries() {
			if string(otherKey) != key {
				entries = append(entries, entry{key: string(otherKey), value: string(otherValue)})
				uncompressedBytes += len(otherKey) + len(otherValue)
			}
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.key, b.key) })
	builder := PackedMapBuilder{singleBlock: uncompressedBytes < 2*targetBlockBytes}
	for _, e := range entries {
		builder.Add(e.key, e.value)
	}
	rebuilt := builder.Build()
	m.blocks = slices.Replace(m.blocks, start, end, rebuilt.blocks...)
	m.sizeBytes += rebuilt.sizeBytes
}

// findBlockIndex returns the index of the last block whose first key is at most key, or 0 if there is none.
func (m *PackedMap) findBlockIndex(key string) int {
	nextIndex := sort.Search(len(m.blocks), func(i int) bool { return m.blocks[i].firstKey > key })
	return max(0, nextIndex-1)
}

// sizeBytes returns the approximate memory use of the block.
func (b packedBlock) sizeBytes() int64 {
	return int64(blockOverheadBytes + len(b.firstKey) + cap(b.compressed))
}

// decodeEntries yields each key and value in the block. The slices are valid only during the iteration.
func (b packedBlock) decodeEntries() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		buffer := decodeBufferPool.Get().(*[]byte)
		defer decodeBufferPool.Put(buffer)
		// Decoding cannot fail, because blockEncoder wrote the data.
		*buffer, _ = blockDecoder.DecodeAll(b.compressed, (*buffer)[:0])
		remaining := *buffer
		for len(remaining) > 0 {
			var key, value []byte
			key, remaining = cutLengthPrefixed(remaining)
			value, remaining = cutLengthPrefixed(remaining)
			if !yield(key, value) {
				return
			}
		}
	}
}

// cutLengthPrefixed returns the first field of data, which starts with its length as a uvarint, and the bytes after it.
func cutLengthPrefixed(data []byte) (field, remaining []byte) {
	length, prefixBytes := binary.Uvarint(data)
	data = data[prefixBytes:]
	return data[:length], data[length:]
}

// PackedMapBuilder builds a PackedMap from keys in ascending order. The zero value is ready to use.
type PackedMapBuilder struct {
	result PackedMap
	// singleBlock puts all entries in one block, whatever its size.
	singleBlock bool

	// blockFirstKey and blockData describe the block that is not compressed yet.
	blockFirstKey string
	blockData     []byte
	// entryKey and entryValue are the entry that is not in blockData yet.
	entryKey   string
	entryValue []byte
}

// Add appends fragment to the value of key. key must not be less than that of the previous call.
func (b *PackedMapBuilder) Add(key, fragment string) {
	if key != b.entryKey {
		b.flushEntry()
	}
	b.entryKey = key
	b.entryValue = append(b.entryValue, fragment...)
}

// Bytes returns the memory use of the blocks that are finished so far.
func (b *PackedMapBuilder) Bytes() int64 { return b.result.sizeBytes }

// Build returns the map. The builder must not be used afterwards.
func (b *PackedMapBuilder) Build() *PackedMap {
	b.flushEntry()
	b.flushBlock()
	return &b.result
}

// flushEntry moves the current entry into blockData, unless its value is empty, and compresses the block if it is full.
func (b *PackedMapBuilder) flushEntry() {
	if len(b.entryValue) == 0 {
		return
	}
	if len(b.blockData) == 0 {
		// The key may share its memory with a whole block of a query result.
		b.blockFirstKey = strings.Clone(b.entryKey)
	}
	b.blockData = binary.AppendUvarint(b.blockData, uint64(len(b.entryKey)))
	b.blockData = append(b.blockData, b.entryKey...)
	b.blockData = binary.AppendUvarint(b.blockData, uint64(len(b.entryValue)))
	b.blockData = append(b.blockData, b.entryValue...)
	b.entryValue = b.entryValue[:0]
	if len(b.blockData) >= targetBlockBytes && !b.singleBlock {
		b.flushBlock()
	}
}

// flushBlock compresses blockData, unless it is empty, and appends it to the result.
func (b *PackedMapBuilder) flushBlock() {
	if len(b.blockData) == 0 {
		return
	}
	// Clone drops the spare capacity of the encoder's output.
	block := packedBlock{firstKey: b.blockFirstKey, compressed: slices.Clone(blockEncoder.EncodeAll(b.blockData, nil))}
	b.result.blocks = append(b.result.blocks, block)
	b.result.sizeBytes += block.sizeBytes()
	b.blockData = b.blockData[:0]
}
