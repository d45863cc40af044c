// Package digest computes content hashes, which serve as versions, cache keys, Job names and message ids.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
)

// HashJSON returns the first 128 bits of the SHA-256 of the JSON array of values, as 32 hexadecimal digits. It panics
// if a value cannot be marshaled.
//
// Results are stored, so a struct that is passed here needs JSON tags: renaming an untagged field changes the hash.
func HashJSON(values ...any) string {
	encoded, err := json.Marshal(values)
	if err != nil {
		panic(fmt.Sprintf("digest: %v", err))
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}
