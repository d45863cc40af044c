package tracking

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/base/urlescape"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/internal/ingest/sdkconfig"
)

// Source is a compiled TrackingConfig: the rules for the events of one write key. It is safe for concurrent use.
type Source struct {
	// Name is the name of the TrackingConfig.
	Name string
	// Trusted is true if the write key is a secret, so that only the Project's own servers can use it.
	Trusted bool
	// SDKConfig is the configuration that is served to the SDK.
	SDKConfig sdkconfig.Config

	// origins lists the web origins that may use the source. If it is empty, all may.
	origins         []originPattern
	trackingPlan    trackingPlan
	botDetector     *enrich.BotDetector
	userAgentBudget enrich.SourceBudget
	identityPolicy  identity.Policy
	keepIPAddresses bool
	// forbiddenEvents and forbiddenTraits are the Project's trustedOnly names. They are empty for a trusted source.
	forbiddenEvents map[string]bool
	forbiddenTraits map[string]bool
	// optOutTraits are the Project's traits that any source may set to true, even if they are in forbiddenTraits.
	optOutTraits map[string]bool
}

// Compile validates and compiles the TrackingConfig called name. Its error joins one error for each problem, each of
// which starts with the path of its field.
func Compile(name string, spec v1alpha1.TrackingConfigSpec) (*Source, error) {
	origins, originsErr := compileOrigins(spec.Origins)
	plan, planErr := compileTrackingPlan(spec.Schemas)
	botDetector, botsErr := enrich.NewBotDetector(spec.Bots.Patterns, spec.Bots.Exceptions)
	if botsErr != nil {
		botsErr = fmt.Errorf("spec.bots: %w", botsErr)
	}
	sdkConfig, sdkErr := sdkconfig.Compile(spec.Capture)
	if err := errors.Join(originsErr, sdkErr, planErr, botsErr); err != nil {
		return nil, err
	}
	return &Source{
		Name:            name,
		Trusted:         spec.WriteKeySecretRef != nil,
		SDKConfig:       sdkConfig,
		origins:         origins,
		trackingPlan:    plan,
		botDetector:     botDetector,
		userAgentBudget: enrich.NewSourceBudget(),
		identityPolicy:  identity.Policy{UserIDType: spec.UserIDType},
		keepIPAddresses: spec.KeepIPAddresses,
	}, nil
}

// WithProject returns a copy of the source that uses the id types in project.Identifiers. Unless the source is trusted,
// the copy also forbids the events and traits in project.TrustedOnly, except true for an opt-out trait.
func (s Source) WithProject(project v1alpha1.ProjectSpec) *Source {
	s.identityPolicy.Identifiers = project.Identifiers
	if !s.Trusted {
		s.forbiddenEvents = newStringSet(project.TrustedOnly.Events)
		s.forbiddenTraits = newStringSet(project.TrustedOnly.Traits)
		s.optOutTraits = newStringSet(project.GetOptOutTraits())
	}
	return &s
}

// allowsTrait reports whether the source may set trait to its value.
func (s *Source) allowsTrait(trait canonicaljson.Member) bool {
	if !s.forbiddenTraits[trait.Key] {
		return true
	}
	return s.optOutTraits[trait.Key] &&
		(trait.Value.GetBool() || string(trait.Value.GetStringBytes()) == "true")
}

func newStringSet(members []string) map[string]bool {
	set := make(map[string]bool, len(members))
	for _, member := range members {
		set[member] = true
	}
	return set
}

// AllowsOrigin reports whether a request whose Origin header is origin may use the source. Only browsers send that
// header, so an empty origin is allowed.
func (s *Source) AllowsOrigin(origin string) bool {
	if origin == "" || len(s.origins) == 0 {
		return true
	}
	return slices.ContainsFunc(s.origins, func(pattern originPattern) bool { return pattern.matches(origin) })
}

// originPattern is an item of spec.origins, split at its wildcard. Without a wildcard, suffix is empty.
type originPattern struct{ prefix, suffix string }

// matches reports whether origin equals p.prefix or, if the pattern has a wildcard, starts with p.prefix and ends with
// p.suffix.
func (p originPattern) matches(origin string) bool {
	rest, hasPrefix := strings.CutPrefix(origin, p.prefix)
	if !hasPrefix {
		return false
	}
	if p.suffix == "" {
		return rest == ""
	}
	return strings.HasSuffix(rest, p.suffix)
}

var (
	// originSyntax matches a scheme, a host name that may start with "*." or an IPv6 address, and an optional port.
	originSyntax = regexp.MustCompile(
		`^[a-z][a-z0-9+.-]*://((\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*|\[[0-9a-f:]+\])(:[0-9]{1,5})?$`)
	// originWithDefaultPort matches the ports that a browser omits from its Origin header.
	originWithDefaultPort = regexp.MustCompile(`^(http://.*):80$|^(https://.*):443$`)
)

// compileOrigins normalizes each item of spec.origins to the form that browsers send. Its error joins one for each
// invalid item.
func compileOrigins(origins []string) ([]originPattern, error) {
	var patterns []originPattern
	var errs []error
	for i, origin := range origins {
		normalized := strings.TrimSuffix(urlescape.HostToASCII(strings.ToLower(origin)), "/")
		normalized = originWithDefaultPort.ReplaceAllString(normalized, "$1$2")
		if !originSyntax.MatchString(normalized) {
			errs = append(errs, fmt.Errorf("spec.origins[%d]: %q is not a scheme and a host, "+
				"such as https://shop.example or https://*.shop.example", i, origin))
		}
		prefix, suffix, _ := strings.Cut(normalized, "*")
		patterns = append(patterns, originPattern{prefix: prefix, suffix: suffix})
	}
	return patterns, errors.Join(errs...)
}
