package sdkconfig

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/base/urlescape"
)

// Pages is a TrackingConfig's spec.pages, which gives names to URL paths and app screens. The first match wins.
type Pages []v1alpha1.Page

// newPages returns a copy of pages whose paths are percent-encoded, as those of a browser are.
func newPages(pages []v1alpha1.Page) Pages {
	normalized := slices.Clone(pages)
	for i := range normalized {
		normalized[i].Path = urlescape.Normalize(normalized[i].Path)
	}
	return normalized
}

// FindNameByPath returns the name of the first page whose path glob matches path, or "". path may be percent-encoded or
// not.
func (p Pages) FindNameByPath(path string) string {
	if len(p) == 0 {
		return ""
	}
	path = urlescape.Normalize(path)
	for _, page := range p {
		if matchGlob(page.Path, path) {
			return page.Name
		}
	}
	return ""
}

// FindNameByScreen returns the name of the first page whose screen glob matches screen, or "".
func (p Pages) FindNameByScreen(screen string) string {
	for _, page := range p {
		if matchGlob(page.Screen, screen) {
			return page.Name
		}
	}
	return ""
}

// matchGlob reports whether input matches glob, in which * matches any characters, including slashes. An empty input
// matches nothing.
func matchGlob(glob, input string) bool {
	if input == "" {
		return false
	}
	literal, glob, hasWildcard := strings.Cut(glob, "*")
	if !hasWildcard {
		return input == literal
	}
	rest, found := strings.CutPrefix(input, literal)
	for found {
		literal, glob, hasWildcard = strings.Cut(glob, "*")
		if !hasWildcard {
			return strings.HasSuffix(rest, literal)
		}
		_, rest, found = strings.Cut(rest, literal)
	}
	return false
}

// checkPages records an error for each page that can never match: its path is malformed, or an earlier page matches
// everything that it does. pages is c.pages as the spec has it.
func (c *compiler) checkPages(pages []v1alpha1.Page) {
	for i, page := range pages {
		field := fmt.Sprintf("spec.pages[%d]", i)
		// A glob that matches another glob's text, wildcards included, matches everything that the other does.
		preceding := c.pages[:i]
		shadowedBy := cmp.Or(preceding.FindNameByPath(page.Path), preceding.FindNameByScreen(page.Screen))
		switch {
		case page.Path != "" && page.Path[0] != '/' && page.Path[0] != '*':
			c.addError(field+".path", "%q is not a path; start it with /, and leave out the scheme and the host",
				page.Path)
		case strings.Contains(page.Path, "?"):
			c.addError(field+".path",
				"%q would match nothing, since a path has no query; leave out the ? and what follows", page.Path)
		case shadowedBy != "":
			c.addError(field, "the page %q comes first, and matches all that this one does; put this one before it",
				shadowedBy)
		}
	}
}

// checkPageReference records an error for field unless a page is called name.
func (c *compiler) checkPageReference(field, name string) {
	var names []string
	for _, page := range c.pages {
		names = append(names, page.Name)
	}
	if slices.Contains(names, name) {
		return
	}
	hint := cmp.Or(suggest.FormatHint(name, names), "; add it to spec.pages")
	if nameOfPath := c.pages.FindNameByPath(name); nameOfPath != "" && name[0] == '/' {
		hint = fmt.Sprintf("; did you mean %q, which has that path?", nameOfPath)
	}
	c.addError(field, "no page is named %q%s", name, hint)
}
