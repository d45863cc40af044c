package fileimport

import (
	"encoding/hex"
	"errors"
	"io"

	"footfall.dev/footfall/internal/fileimport/tabular"
)

// importIDBytes is the length of the SHA-256 prefix that forms an import id.
const importIDBytes = 8

// ImportID returns the digest of the file's decompressed content. It identifies the import, and is the prefix of
// generated message ids, so that importing the same file again stores nothing.
func (f *EventFile) ImportID() string { return f.importID }

// ComputeImportID returns the ImportID of the file at path, without parsing its rows.
func ComputeImportID(path, encoding string) (string, error) {
	source, err := tabular.Open(path, encoding)
	if err != nil {
		return "", err
	}
	defer func() { _ = source.Close() }()
	lines, err := source.NewLineReader(nil)
	if err != nil {
		return "", err
	}
	for {
		_, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return formatImportID(lines), nil
		}
		if err != nil {
			return "", err
		}
	}
}

// formatImportID returns the import id of a file that lines has read to its end.
func formatImportID(lines *tabular.LineReader) string {
	return hex.EncodeToString(lines.Digest()[:importIDBytes])
}
