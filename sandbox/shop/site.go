package shop

import (
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"math/rand/v2"
	"net/http"
)

//go:embed site
var siteFiles embed.FS

const (
	// listedProductCount is the number of products of each category that the site shows.
	listedProductCount = 4
	// lotteryStatusWon is the status of a winning draw. The sample index gold_copper, a counter that the SDK computes
	// in the page, counts the responses that have it.
	lotteryStatusWon = 5
	// contentSecurityPolicyFormat takes the URL of ingest. The element picker calls `footfall pick` on a loopback port.
	// The picker is the browser overlay in which a user selects an element.
	contentSecurityPolicyFormat = "default-src 'self'; script-src 'self' %[1]s; " +
		"connect-src 'self' %[1]s http://127.0.0.1:*"
)

// productListing is an element of the response to GET /api/products.
type productListing struct {
	SKU      string `json:"sku"`
	Category string `json:"category"`
	Price    string `json:"price"`
}

// NewSiteHandler returns the shop's web site: a single-page app that loads the SDK from ingestURL, under a strict
// Content-Security-Policy.
func NewSiteHandler(ingestURL string) http.Handler {
	var listings []productListing
	for _, products := range generateCatalog(newSeededRandom()) {
		for _, p := range products[:listedProductCount] {
			listings = append(listings, productListing{SKU: p.sku, Category: p.category.name, Price: p.price})
		}
	}
	page := template.Must(template.ParseFS(siteFiles, "site/index.html"))
	policy := fmt.Sprintf(contentSecurityPolicyFormat, ingestURL)

	mux := http.NewServeMux()
	mux.Handle("GET /site/", http.FileServerFS(siteFiles))
	mux.HandleFunc("GET /api/products", func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, listings) })
	// Half of the draws win, at random.
	mux.HandleFunc("POST /api/lottery/draw", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, map[string]int{"status": lotteryStatusWon - rand.IntN(2)})
	})
	mux.HandleFunc("GET /", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		_ = page.Execute(w, ingestURL) // It fails only if the browser has disconnected.
	})
	return mux
}

func writeJSON(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // It fails only if the browser has disconnected.
}
