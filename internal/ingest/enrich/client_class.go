package enrich

import (
	"slices"
	"strings"
)

// clientClass is the kind of software that a user agent string identifies.
type clientClass uint8

const (
	// classHuman is a browser or an app, or a tracking library that sends events on behalf of one.
	classHuman clientClass = iota
	// classGenericClient is a program that shows no sign of a person's device and does not state its purpose, such as
	// curl.
	classGenericClient
	// classBot is a program that identifies itself as automated.
	classBot
)

// Lowercase substrings that identify a kind of client.
var (
	// crawlerKeywords name activities that appear only in the user agents of bots.
	crawlerKeywords = []string{"crawl", "spider", "scrap", "slurp", "synthetic", "-user/"}
	// automationKeywords are also activities of bots, but mobile apps are named after them too.
	automationKeywords = []string{
		"fetch", "grabber", "sucker", "archiv", "index", "search", "scan", "probe", "check", "monitor", "uptime",
		"validat", "verif", "inspect", "audit", "analyz", "classif", "preview", "favicon", "screenshot", "snapshot",
		"thumb", "render", "transcod", "parser", "feed", "rss", "subscriber", "proxy", "optimiz", "insights",
	}
	// browserAutomationTools control a browser without a user.
	browserAutomationTools = []string{
		"headless", "phantomjs", "selenium", "webdriver", "puppeteer", "playwright", "cypress", "lighthouse",
		"jsdom", "devtools",
	}
	// concatenationArtifacts are left by a script that inserts text into a browser's user agent.
	concatenationArtifacts = []string{", mozilla/", "|mozilla/", "like gecko;", ".0.0.0m"}
	// contactTopLevelDomains are those of most bot operators' contact addresses.
	contactTopLevelDomains = []string{"com", "org", "net", "io", "ai", "co"}

	// mobileKeywords identify phones, tablets, and the HTTP stacks of native apps.
	mobileKeywords = []string{
		"android", "iphone", "ipad", "ios ", "ios/", "harmony", "kaios", "symbian", "blackberry", "midp",
		"up.browser", "ucweb", "arm64-v8a", "cfnetwork", "dalvik", "okhttp", "dart:io", "ktor", "alamofire",
		"cronet", "unityplayer",
	}
	// platformKeywords identify the other platforms of people's browsers and apps.
	platformKeywords = []string{
		"windows", "win32", "win64", "win10", "macintosh", "mac os", "os=mac", "x11", "linux", "bsd", "cros ",
		"tvos", "watchos", "tizen", "webos", "roku", "playstation", "xbox", "nintendo", "smart-tv", "smarttv",
		"amiga", "beos", "haiku", "os/2", "inferno", "applewebkit", "gecko/", "player",
	}
	// httpLibraries are runtimes and HTTP clients. They may name a platform, as an app does, or a home page, as a bot
	// does.
	httpLibraries = []string{
		"python", "ruby", "perl", "node", "axios", "curl", "wget", "powershell", "httpclient", "http-client",
	}
)

// Lowercase names of individual products that the keywords above would misclassify.
var (
	// trackingLibraries send events on behalf of a person.
	trackingLibraries = []string{"analytics-", "analytics.net", "@segment/", "segment", "rudder", "footfall"}
	// interactiveClients are operated by a person, whatever else their user agent says or omits.
	interactiveClients = []string{"lynx/", "microsoft office/", "mozacfetch/", "googleapp/", "pinterest/"}
	// compatibleBrowserNames are those that a real browser may write after "compatible;".
	compatibleBrowserNames = []string{
		"msie", "konqueror", "opera", "u;", "amiga", "ibrowse", "netpositive", "icab", "ms-office",
	}
	// botVendors send a browser's user agent with only their own name added.
	botVendors = []string{
		"google-", "-google", "googleother", "googleweblight", "googlemessages", "cloudflare", "catchpoint",
		"gomezagent", "site24x7", "pingdom", "ptst/", "rigor", "datanyze", "dmbrowser", "onetrust", "outbrain",
		"marketgoo", "dareboost", "statuscake", "securityheaders", "dejaclick", " splash ", "collapsify",
		"foregenix", "burpcollaborator",
	}
	// backgroundFetchers run on a person's device, and fetch feeds, icons and previews without user action.
	backgroundFetchers = []string{
		"newsblur", "readkit", "reeder", "downcast", "swcd", "clamav", "igetter", "ddg", "duckduckgo/", "whatsapp/",
	}
)

// classifyClient returns the class of userAgent, which must be in lower case. The first case that applies decides.
func classifyClient(userAgent string) clientClass {
	isMobile := containsAny(userAgent, mobileKeywords)
	switch {
	case userAgent == "", hasAnyPrefix(userAgent, trackingLibraries):
		return classHuman
	case hasBotSignature(userAgent):
		return classBot
	case hasAnyPrefix(userAgent, httpLibraries), hasAnyPrefix(userAgent, backgroundFetchers):
		return classGenericClient
	case hasContactAddress(userAgent, isMobile):
		return classBot
	case isMobile, hasAnyPrefix(userAgent, interactiveClients):
		return classHuman
	case containsAny(userAgent, automationKeywords):
		return classBot
	case containsAny(userAgent, httpLibraries):
		return classGenericClient
	case containsAny(userAgent, platformKeywords), strings.Contains(userAgent, "compatible;"):
		return classHuman
	case strings.ContainsAny(userAgent, "<>'"):
		// This is not a product name, so it is no evidence of a program.
		return classHuman
	default:
		return classGenericClient
	}
}

// hasBotSignature reports whether userAgent has any feature that only bots have.
func hasBotSignature(userAgent string) bool {
	return hasWordEndingInBot(userAgent) ||
		containsAny(userAgent, crawlerKeywords) ||
		containsAny(userAgent, browserAutomationTools) ||
		containsAny(userAgent, botVendors) ||
		containsAny(userAgent, concatenationArtifacts) ||
		hasUnknownCompatibleName(userAgent)
}

// hasWordEndingInBot reports whether a word ends in "bot" or "bots", other than the phone maker Cubot.
func hasWordEndingInBot(userAgent string) bool {
	for word := range strings.FieldsFuncSeq(userAgent, func(r rune) bool { return r < 'a' || r > 'z' }) {
		singular := strings.TrimSuffix(word, "s")
		if strings.HasSuffix(singular, "bot") && singular != "cubot" {
			return true
		}
	}
	return false
}

// hasUnknownCompatibleName reports whether "compatible;" is followed by a name that is not a browser's. By convention,
// that is where a crawler puts its own name.
func hasUnknownCompatibleName(userAgent string) bool {
	_, name, found := strings.Cut(userAgent, "compatible;")
	return found && !hasAnyPrefix(strings.TrimSpace(name), compatibleBrowserNames)
}

// hasContactAddress reports whether userAgent has a URL, a domain or an email address, as bot operators provide. If
// isMobile is true a bare domain does not count, because it may be an app's name.
func hasContactAddress(userAgent string, isMobile bool) bool {
	if containsAny(userAgent, []string{"http://", "https://", "www.", "(at)", "[at]"}) {
		return true
	}
	for word := range strings.FieldsFuncSeq(userAgent, func(r rune) bool { return strings.ContainsRune(" ;,()", r) }) {
		lastDot := strings.LastIndexByte(word, '.')
		isDomain := lastDot > 0 && slices.Contains(contactTopLevelDomains, word[lastDot+1:])
		if isDomain && (!isMobile || strings.Contains(word, "@")) {
			return true
		}
	}
	return false
}

func containsAny(value string, substrings []string) bool {
	return slices.ContainsFunc(substrings, func(substring string) bool { return strings.Contains(value, substring) })
}

func hasAnyPrefix(value string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(value, prefix) })
}
