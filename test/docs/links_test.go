// Package docs tests the manual.
package docs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

var (
	codeBlockPattern    = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	relativeLinkPattern = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	headingPattern      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	// punctuationPattern matches the characters that GitHub removes from a heading to form its anchor.
	punctuationPattern = regexp.MustCompile(`[^\w -]`)
)

func TestManual_RelativeLinksResolve(t *testing.T) {
	var pagePaths []string
	for _, pattern := range []string{"../../*.md", "../../docs/*.md", "../../docs/*/*.md"} {
		matches, err := filepath.Glob(pattern)
		assert.NoError(t, err)
		assert.Greater(t, "pages that match "+pattern, len(matches), 0)
		pagePaths = append(pagePaths, matches...)
	}
	for _, pagePath := range pagePaths {
		for _, link := range relativeLinkPattern.FindAllStringSubmatch(readProse(t, pagePath), -1) {
			checkLink(t, pagePath, link[1])
		}
	}
}

// checkLink reports an error unless link, which is relative to pagePath, names a file and an anchor that exist.
func checkLink(t *testing.T, pagePath, link string) {
	relativePath, anchor, hasAnchor := strings.Cut(link, "#")
	targetPath := pagePath
	if relativePath != "" {
		targetPath = filepath.Join(filepath.Dir(pagePath), relativePath)
	}
	if _, err := os.Stat(targetPath); err != nil {
		t.Errorf("%s links to %s: %v", pagePath, link, err)
		return
	}
	if hasAnchor && !slices.Contains(listAnchors(t, targetPath), anchor) {
		t.Errorf("%s links to %s, which has no such heading", pagePath, link)
	}
}

// listAnchors returns the anchor that GitHub generates for each heading of the page at pagePath.
func listAnchors(t *testing.T, pagePath string) []string {
	var anchors []string
	for _, heading := range headingPattern.FindAllStringSubmatch(readProse(t, pagePath), -1) {
		words := punctuationPattern.ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

// readProse returns the page without its code blocks.
func readProse(t *testing.T, pagePath string) string {
	content, err := os.ReadFile(pagePath)
	assert.NoError(t, err)
	return codeBlockPattern.ReplaceAllString(string(content), "")
}
