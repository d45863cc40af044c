// Package console serves the web console's static files for the api worker. They hold no data, so they need no
// authentication. Their TypeScript source is in src, and `hack/npm.sh console build` rebuilds them.
package console

import (
	"embed"
	"net/http"
	"path"

	"footfall.dev/footfall/internal/base/digest"
)

//go:embed dist
var staticFiles embed.FS

// contentSecurityPolicy lets the page load and call only its own origin, and forbids parsing a string as HTML.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; " +
	"img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
	"require-trusted-types-for 'script'; trusted-types 'none'"

// Mount registers handlers on mux for the page, at the root, and for its assets, under /assets/.
func Mount(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		serveFile(w, r, "index.html")
	})
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) {
		serveFile(w, r, "assets/"+r.PathValue("name"))
	})
}

// serveFile responds with the file name in dist. The browser must revalidate a cached copy by its ETag, because file
// names do not change between versions.
func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	filePath := path.Join("dist", name)
	content, err := staticFiles.ReadFile(filePath)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	header := w.Header()
	header.Set("Content-Security-Policy", contentSecurityPolicy)
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", `"`+digest.HashJSON(content)+`"`)
	http.ServeFileFS(w, r, staticFiles, filePath)
}
