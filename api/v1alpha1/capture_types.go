package v1alpha1

// Capture configures what Footfall's SDK collects for a source. The SDK fetches it from ingest, so a change needs no
// release of the site or app.
type Capture struct {
	// The actions that the SDK turns into events on every page. By default, none.
	// +optional
	Autocapture Autocapture `json:"autocapture,omitzero"`
	// Names for the pages of a site or the screens of an app. The `page` of an event is the name of the first entry
	// that matches, or the URL path if none matches. At most 500 items.
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=500
	// +optional
	Pages []Page `json:"pages,omitempty"`
	// Additional actions to turn into events, on all pages or on named pages. At most 100 items.
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Collect []Collect `json:"collect,omitempty"`
	// Counters that the SDK keeps in the client for each page, for the lifetime of the document. They are sent as one
	// Page Report event per page. At most 200 items.
	// +kubebuilder:validation:MaxItems=200
	// +optional
	Indexes []Index `json:"indexes,omitempty"`
	// Restricts collection to a percentage of visitors. By default, the SDK collects from all visitors.
	// +optional
	Sampling *Sampling `json:"sampling,omitempty"`
	// Required or NotRequired. With Required, the SDK stores and sends nothing until the page calls consent(true).
	// Defaults to NotRequired.
	// +kubebuilder:validation:Enum=Required;NotRequired
	// +optional
	Consent string `json:"consent,omitempty"`
	// The URL query parameters whose values the SDK keeps. The values of all others are removed, except for campaign
	// parameters. At most 200 items, each of at most 128 characters.
	// +kubebuilder:validation:MaxItems=200
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	// +optional
	AllowedQuery []string `json:"allowedQuery,omitempty"`
	// Site or Origin. With Site, a first-party cookie gives the subdomains of the page's registrable domain one visitor
	// and one session. With Origin, each origin has its own, and the SDK sets no cookie. Defaults to Site.
	// +kubebuilder:validation:Enum=Site;Origin
	// +optional
	VisitorScope string `json:"visitorScope,omitempty"`
}

// ConsentRequired is the value of Capture.Consent that makes the SDK wait for the visitor's consent.
const ConsentRequired = "Required"

// Autocapture selects the actions that become events on every page.
type Autocapture struct {
	// Sends a Page Viewed event for each page load and each route change. Defaults to false.
	// +optional
	PageViews bool `json:"pageViews,omitempty"`
	// Sends an Element Clicked event for each click. Defaults to false.
	// +optional
	Clicks bool `json:"clicks,omitempty"`
}

// Page gives a name to a page of a site or a screen of an app. Set exactly one of path and screen.
//
// +kubebuilder:validation:ExactlyOneOf=path;screen
type Page struct {
	// The page's name, which events carry as `page` and by which `collect` and `indexes` refer to it. At most 128
	// characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=128
	Name string `json:"name"`
	// A pattern for the URL path, such as /item/*. An asterisk matches any characters, including slashes. At most 512
	// characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Path string `json:"path,omitempty"`
	// A pattern for the screen name that an app reports. An asterisk matches any characters. At most 512 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	// +optional
	Screen string `json:"screen,omitempty"`
	// Sends a Page Report event, with the index visit=1, whenever this page was viewed, even if no other index counted
	// anything. Defaults to false.
	// +optional
	CountVisit bool `json:"countVisit,omitempty"`
}

// CollectAction is a user or page action that the SDK can turn into an event.
//
// +kubebuilder:validation:Enum=PageView;Leave;Click;Request;Storage
type CollectAction string

// Collect turns actions on a set of pages into events.
type Collect struct {
	// The actions to turn into events: PageView, Leave, Click, Request or Storage. From 1 to 10 items.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=10
	Actions []CollectAction `json:"actions"`
	// The names, from `pages`, of the pages on which the actions are collected. Defaults to every page. At most 500
	// items, each of at most 128 characters.
	// +kubebuilder:validation:MaxItems=500
	// +kubebuilder:validation:items:MaxLength=128
	// +optional
	Pages []string `json:"pages,omitempty"`
	// Whether the events are sent to ingest. If false, they stay on the device, where device rules can match them.
	// Defaults to true.
	// +optional
	Send *bool `json:"send,omitempty"`
}

// IndexAction is the type of action that an index counts.
//
// +kubebuilder:validation:Enum=Navigate;Request;Click;Storage;Track
type IndexAction string

// IndexValue is the way in which an index aggregates its actions.
//
// +kubebuilder:validation:Enum=Count;Once;Sum
type IndexValue string

// The values of IndexValue.
const (
	IndexCount IndexValue = "Count"
	IndexOnce  IndexValue = "Once"
	IndexSum   IndexValue = "Sum"
)

// Index is a counter that the SDK keeps in the client for each page.
type Index struct {
	// The name of the index's property in the Page Report event: a letter followed by letters, digits and underscores.
	// Indexes on different pages may share a name. The name visit is reserved. At most 64 characters.
	// +kubebuilder:validation:Pattern=`^[A-Za-z][A-Za-z0-9_]*$`
	// +kubebuilder:validation:MaxLength=64
	Name string `json:"name"`
	// The name, from `pages`, of the page on which the index counts. Defaults to every page. At most 128 characters.
	// +kubebuilder:validation:MaxLength=128
	// +optional
	Page string `json:"page,omitempty"`
	// The type of action to count: Navigate, Request, Click, Storage or Track.
	Action IndexAction `json:"action"`
	// A condition that an action must meet to count, such as navigation.to.startsWith('/item/'). By default, every
	// action of the type counts.
	// +optional
	Where Expression `json:"where,omitempty"`
	// How the actions are aggregated. Count counts them, Once is 1 if there is at least one, and Sum adds up `of`.
	// Defaults to Count.
	// +optional
	Value IndexValue `json:"value,omitempty"`
	// An expression for the number that Sum adds for each action. A missing or non-numeric value adds nothing.
	// +optional
	Of Expression `json:"of,omitempty"`
}

// Sampling selects visitors by their anonymous id, so that either all or none of a visitor's events are collected.
type Sampling struct {
	// The percentage of visitors to collect events from. From 0 to 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Percent int32 `json:"percent"`
}
