package validation

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const (
	// stdinPath is the path that means standard input.
	stdinPath = "-"
	// maxFileBytes allows for all of a cluster's manifests rendered into one stream.
	maxFileBytes = 64 << 20
)

var manifestExtensions = []string{".yaml", ".yml", ".json"}

// listFiles returns paths with each directory replaced by the manifest files in it, and without duplicates.
func listFiles(paths []string) ([]string, error) {
	var files []string
	for _, path := range paths {
		info, err := os.Stat(path)
		if path == stdinPath || err != nil || !info.IsDir() {
			// readDocuments reports a path that cannot be opened.
			files = append(files, path)
			continue
		}
		directoryFiles, err := listManifestFiles(path)
		if err != nil {
			return nil, err
		}
		files = append(files, directoryFiles...)
	}
	return removeDuplicateFiles(files), nil
}

// removeDuplicateFiles removes each file that has the same absolute path as an earlier one.
func removeDuplicateFiles(files []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		if absolutePath, err := filepath.Abs(file); err == nil {
			file = absolutePath
		}
		isDuplicate := seen[file]
		seen[file] = true
		return isDuplicate
	})
}

// listManifestFiles returns the files under directory that have one of manifestExtensions. It skips hidden files and
// directories.
func listManifestFiles(directory string) ([]string, error) {
	var files []string
	// Unlike filepath.WalkDir, this also works if directory is a symbolic link.
	err := fs.WalkDir(os.DirFS(directory), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("reading %s: %w", directory, err)
		}
		isHidden := path != "." && strings.HasPrefix(filepath.Base(path), ".")
		if isHidden && entry.IsDir() {
			return fs.SkipDir
		}
		if !isHidden && !entry.IsDir() && slices.Contains(manifestExtensions, strings.ToLower(filepath.Ext(path))) {
			files = append(files, filepath.Join(directory, path))
		}
		return nil
	})
	return files, err
}

// readDocuments returns the documents in the file at path, or in stdin if path is stdinPath. Like kubectl, it decodes
// UTF-8, or UTF-16 that has a byte-order mark.
func readDocuments(path string, stdin io.Reader) ([]document, error) {
	name := "<stdin>"
	reader := stdin
	if path != stdinPath {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		name = path
		reader = file
	}
	decoder := transform.NewReader(reader, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	content, err := io.ReadAll(io.LimitReader(decoder, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", name, err)
	}
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d MiB, too large for a file of manifests", name, maxFileBytes>>20)
	}
	if documents, isJSON := splitJSON(name, string(content)); isJSON {
		return documents, nil
	}
	return splitYAML(name, string(content)), nil
}

// splitJSON returns a document for each JSON value in content. isJSON is false if content has anything else.
func splitJSON(file, content string) (documents []document, isJSON bool) {
	decoder := json.NewDecoder(strings.NewReader(content))
	line := 1
	for {
		startOffset := decoder.InputOffset()
		if err := decoder.Decode(&json.RawMessage{}); err != nil {
			return documents, errors.Is(err, io.EOF)
		}
		valueJSON := content[startOffset:decoder.InputOffset()]
		documents = append(documents, document{file: file, startLine: line, content: valueJSON})
		line += strings.Count(valueJSON, "\n")
	}
}

// splitYAML splits content into documents at each --- line. If a --- line has other content, it returns the whole file
// as one document.
func splitYAML(file, content string) []document {
	var documents []document
	reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(content)))
	line := 1
	for {
		documentYAML, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err != nil {
			// kubectl rejects the whole file if a separator's line has other content. document.parse reports that line.
			return []document{{file: file, startLine: 1, content: content}}
		}
		documents = append(documents, document{file: file, startLine: line, content: string(documentYAML)})
		line += bytes.Count(documentYAML, []byte("\n")) + 1
	}
}
