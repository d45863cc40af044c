package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
)

const (
	// maxHeadLines is the number of lines that are read ahead. The header must be one of them.
	maxHeadLines = 100
	// maxRowBytes limits the size of one line or quoted cell, which bounds memory use for any input.
	maxRowBytes = 4 << 20
)

// LineReader is one pass over the lines of a Source. Every line that it returns is valid UTF-8.
type LineReader struct {
	// head holds the first maxHeadLines lines, which are read ahead to detect the file's format and layout.
	head []string
	// scanner reads the lines after head.
	scanner *bufio.Scanner
	// lineNumber is the number of lines consumed so far.
	lineNumber int
	// digest receives the bytes as they are read, after decompression and before decoding.
	digest hash.Hash
}

// newLineReader reads the head of decoded, and rejects binary and undeclared UTF-16 input.
func newLineReader(decoded io.Reader, digest hash.Hash) (*LineReader, error) {
	lines := &LineReader{scanner: bufio.NewScanner(decoded), digest: digest}
	lines.scanner.Buffer(make([]byte, 64<<10), maxRowBytes)
	lines.scanner.Split(splitLines)
	for len(lines.head) < maxHeadLines {
		line, err := lines.scanLine(len(lines.head) + 1)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		lines.head = append(lines.head, line)
	}
	if strings.ContainsRune(lines.FirstNonBlank(), 0) {
		return nil, errors.New("the file is not UTF-8 text; save it as CSV or, if it is UTF-16, " +
			"pass --encoding utf-16le or utf-16be")
	}
	return lines, nil
}

// Next returns the next line without its line ending, or io.EOF.
func (l *LineReader) Next() (string, error) {
	l.lineNumber++
	if l.lineNumber <= len(l.head) {
		return l.head[l.lineNumber-1], nil
	}
	return l.scanLine(l.lineNumber)
}

// LineNumber returns the 1-based number of the line that Next last returned.
func (l *LineReader) LineNumber() int { return l.lineNumber }

// Head returns the file's first 100 lines, without consuming them.
func (l *LineReader) Head() []string { return l.head }

// FirstNonBlank returns the first line of Head that is not blank, trimmed, without consuming it.
func (l *LineReader) FirstNonBlank() string {
	for _, line := range l.head {
		if trimmed := strings.TrimSpace(line); trimmed != "" {
			return trimmed
		}
	}
	return ""
}

// Digest returns the SHA-256 of the file's decompressed bytes. It is complete once Next has returned io.EOF.
func (l *LineReader) Digest() []byte { return l.digest.Sum(nil) }

// newHeadReader returns an independent LineReader over the lines of head that l has not consumed.
func (l *LineReader) newHeadReader() *LineReader {
	return &LineReader{head: l.head, lineNumber: l.lineNumber, scanner: bufio.NewScanner(strings.NewReader(""))}
}

// scanLine reads one line from the scanner. lineNumber is used in errors.
func (l *LineReader) scanLine(lineNumber int) (string, error) {
	hasLine := l.scanner.Scan()
	err := l.scanner.Err()
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return "", fmt.Errorf("line %d is longer than %d MiB", lineNumber, maxRowBytes>>20)
	case err != nil:
		return "", convertGzipError(err)
	case !hasLine:
		return "", io.EOF
	case !utf8.Valid(l.scanner.Bytes()):
		return "", fmt.Errorf("line %d is not valid UTF-8: %.80q; save the file as UTF-8 text, "+
			"or name its encoding, as in --encoding windows-1252", lineNumber, l.scanner.Text())
	}
	return l.scanner.Text(), nil
}

// splitLines is a bufio.SplitFunc that ends a line at LF, CRLF or a lone CR.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0 && atEOF && len(data) > 0:
		return len(data), data, nil
	case end < 0, !atEOF && string(data[end:]) == "\r":
		// Request more data: the line is incomplete, or its CR may be followed by LF.
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

// convertGzipError converts the errors of truncated and corrupt gzip data to messages for the user. It returns any
// other error unchanged.
func convertGzipError(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the gzip data is truncated; copy or download the file again")
	case errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the gzip data is corrupt: %w", err)
	}
	return err
}
