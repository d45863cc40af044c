// Package tabular reads the text files that users pass to the CLI: plain or gzip, in any encoding, with any line ending
// and any delimiter.
//
// A Source is an open file, a LineReader is one pass over its lines, and a Reader splits those lines into cells. The
// detection of delimiters and header rows is documented behaviour. Package fileimport interprets the cells.
package tabular

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// gzipMagic is the first two bytes of a gzip file.
const gzipMagic = "\x1f\x8b"

// Source is a text file, plain or gzip, that can be read from its start any number of times.
type Source struct {
	file *os.File
	// size is the file's size when it was opened, so that every pass over a growing file reads the same rows.
	size     int64
	encoding encoding.Encoding
}

// Open opens the file at path, or standard input if path is "-". The content is decoded as UTF-8, unless it starts with
// a byte-order mark or encodingName, a WHATWG encoding name, is set.
func Open(path, encodingName string) (*Source, error) {
	fileEncoding, err := findEncoding(encodingName)
	if err != nil {
		return nil, err
	}
	file, err := openSeekable(path)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Source{file: file, size: size, encoding: fileEncoding}, nil
}

// findEncoding returns the encoding with a WHATWG name. For an empty name it returns one that leaves bytes unchanged.
func findEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return encoding.Nop, nil
	}
	found, err := htmlindex.Get(name)
	if err != nil {
		return nil, fmt.Errorf("--encoding %q is not known; try windows-1252, shift_jis, gbk or utf-16le", name)
	}
	return found, nil
}

// openSeekable opens path if it is a regular file. Other input, such as a pipe, is copied to a temporary file first.
func openSeekable(path string) (*os.File, error) {
	if path == "-" {
		return copyToTempFile(os.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	tempFile, err := copyToTempFile(file)
	return tempFile, errors.Join(err, file.Close())
}

// copyToTempFile copies input to a temporary file. The file is unlinked before the copy, so that a killed process
// leaves no personal data on disk.
func copyToTempFile(input io.Reader) (*os.File, error) {
	file, err := os.CreateTemp("", "footfall-")
	if err != nil {
		return nil, fmt.Errorf("creating a temporary file for the input: %w", err)
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if _, err := io.Copy(file, input); err != nil {
		return nil, errors.Join(fmt.Errorf("copying the input to a temporary file: %w", err), file.Close())
	}
	return file, nil
}

// Close closes the file.
func (s *Source) Close() error { return s.file.Close() }

// NewLineReader starts a pass over the file. If onProgress is not nil, it is called with the size of each read from the
// disk, before decompression.
func (s *Source) NewLineReader(onProgress func(byteCount int)) (*LineReader, error) {
	var content io.Reader = io.NewSectionReader(s.file, 0, s.size)
	if onProgress != nil {
		content = io.TeeReader(content, progressWriter(onProgress))
	}
	if s.hasPrefix(gzipMagic) {
		decompressed, err := gzip.NewReader(content)
		if err != nil {
			return nil, convertGzipError(err)
		}
		content = decompressed
	}
	digest := sha256.New()
	decoded := transform.NewReader(io.TeeReader(content, digest), unicode.BOMOverride(s.encoding.NewDecoder()))
	return newLineReader(decoded, digest)
}

// hasPrefix reports whether the file's raw bytes start with prefix.
func (s *Source) hasPrefix(prefix string) bool {
	start := make([]byte, len(prefix))
	_, err := s.file.ReadAt(start, 0)
	return err == nil && bytes.Equal(start, []byte(prefix))
}

// progressWriter is an io.Writer that reports the size of each write and discards the data.
type progressWriter func(byteCount int)

func (report progressWriter) Write(data []byte) (int, error) {
	report(len(data))
	return len(data), nil
}
