package tracking

import (
	"cmp"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/internal/ingest/sdkconfig"
)

// maxUserAgentBytes is how much of a User-Agent header is copied into each event.
const maxUserAgentBytes = 512

// serverLibraries holds the context.library.name of Segment's and RudderStack's server-side libraries.
var serverLibraries = newStringSet([]string{
	"@segment/analytics-node", "analytics-node", "analytics-python", "rudder-analytics-python", "analytics-go",
	"analytics-java", "analytics-ruby", "rudderanalytics-ruby", "analytics-php", "Analytics.NET", "RudderAnalytics.NET",
	"analytics-rust",
})

// enrichEvent sets e.Bot and e.Page, and adds derived context fields to d.enrichedFields and d.context. It derives them
// from the user agent, the IP address and the page URL. If a server sent the request, its header and address say
// nothing about the person, so only the message's context is used.
func (d *Decoder) enrichEvent(request *RequestInfo, e *event.Event) {
	isFromDevice := !request.Source.Trusted && !serverLibraries[string(d.getLibraryName())]
	d.enrichedFields = d.enrichedFields[:0]
	d.enrichFromUserAgent(request, isFromDevice, e)
	d.enrichFromAddress(request, isFromDevice)
	d.enrichFromPage(request.Source.SDKConfig.Pages, e)
}

// getLibraryName returns context.library.name of the current message, or nil.
func (d *Decoder) getLibraryName() []byte { return d.context.Get("library").GetStringBytes("name") }

// enrichFromUserAgent sets e.Bot, and adds the browser, the OS and the device. It reads context.userAgent, or else the
// request's header, which it then copies into the context. It ignores the header unless isFromDevice is true.
func (d *Decoder) enrichFromUserAgent(request *RequestInfo, isFromDevice bool, e *event.Event) {
	rawUserAgent := d.context.Get("userAgent").GetStringBytes()
	isFromContext := len(rawUserAgent) > 0
	if !isFromContext {
		if !isFromDevice || len(request.UserAgent) == 0 {
			return
		}
		rawUserAgent = request.UserAgent[:min(len(request.UserAgent), maxUserAgentBytes)]
		d.context.Set("userAgent", d.arena.NewString(canonicaljson.UnsafeString(rawUserAgent)))
	}
	userAgent := d.userAgents.Parse(rawUserAgent, &d.userAgentBudget)
	e.Bot = request.Source.botDetector.IsBot(userAgent, isFromContext)
	d.enrichedFields = append(d.enrichedFields, userAgent.Context...)
}

// enrichFromAddress adds the location of context.ip, or else, if isFromDevice is true, of the request's address. It
// leaves the address in the context only if the source (the TrackingConfig) keeps IP addresses.
func (d *Decoder) enrichFromAddress(request *RequestInfo, isFromDevice bool) {
	address := request.ClientAddress
	contextIP := d.output.scalarToString(d.context.Remove("ip"))
	if contextIP != "" {
		address = enrich.ParseAddress(contextIP)
	} else if !isFromDevice {
		return
	}
	d.addEnrichedField("location", d.geoIP.Lookup(address))
	if request.Source.keepIPAddresses && address.IsValid() {
		d.addEnrichedField("ip", `"`+address.String()+`"`)
	}
}

// enrichFromPage sets e.Page, adds the campaign, and completes context.page with its path and referrerHost.
func (d *Decoder) enrichFromPage(pages sdkconfig.Pages, e *event.Event) {
	d.contextPage.Load(d.context.Get("page"))
	page := enrich.ParsePage(d.getPageField(e, "url"), d.getPageField(e, "referrer"))
	d.addEnrichedField("campaign", page.Campaign)

	path := cmp.Or(d.getPageField(e, "path"), page.Path)
	// Other libraries omit the route from the path. Appending it must not make the event too large to accept.
	if page.Route != "" && path == page.Path && len(path)+len(page.Route) <= event.MaxIDBytes {
		path += page.Route
	}
	d.setPageDefault("path", path)
	d.setPageDefault("referrerHost", page.ReferrerHost)
	if len(d.contextPage) > 0 {
		d.context.SetOverride("page", &d.contextPage)
	}
	e.Page = d.resolvePageName(pages, e, path)
}

// getPageField returns the value of key in context.page, or "". In a page message, a property with the same key takes
// precedence, because the caller set it, whereas the library filled the context from the address bar.
func (d *Decoder) getPageField(e *event.Event, key string) string {
	if e.Type == "page" {
		return d.output.scalarToString(findFirstNonEmpty(d.properties.Get(key), d.contextPage.Get(key)))
	}
	return d.output.scalarToString(d.contextPage.Get(key))
}

// resolvePageName returns the value for e.Page. It is the first of these that is not empty: context.page.name, the
// configured page that matches the screen's name, the screen's name itself, the configured page that matches path, and
// path itself.
func (d *Decoder) resolvePageName(pages sdkconfig.Pages, e *event.Event, path string) string {
	if name := d.output.scalarToString(d.contextPage.Get("name")); name != "" {
		return name
	}
	var screen string
	if e.Type == "screen" {
		screen = d.output.scalarToString(d.properties.Get("name"))
	}
	return cmp.Or(pages.FindNameByScreen(screen), screen, pages.FindNameByPath(path), path)
}

// setPageDefault sets key of context.page, unless value is empty or the client sent that key.
func (d *Decoder) setPageDefault(key, value string) {
	if value != "" && d.contextPage.Index(key) < 0 {
		d.contextPage.Set(key, d.arena.NewString(value))
	}
}

// addEnrichedField adds a field that convertMessage later writes to the event's context, unless valueJSON is empty or
// the client sent the same key.
func (d *Decoder) addEnrichedField(key, valueJSON string) {
	d.enrichedFields = append(d.enrichedFields, enrich.ContextField{Key: key, JSON: valueJSON})
}
