package project

import (
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	"footfall.dev/footfall/api/v1alpha1"
)

// The environment variables that hold the credentials for downloading the GeoIP database.
const (
	geoIPUsernameVariable = "FOOTFALL_PLACES_USERNAME"
	geoIPPasswordVariable = "FOOTFALL_PLACES_PASSWORD"
)

// GeoIPSource locates a GeoIP database in MaxMind format: uncompressed, gzipped, or in a gzipped tar archive.
type GeoIPSource struct {
	URL string
	// Username and Password are sent as HTTP Basic authentication unless both are empty.
	Username string
	Password string
}

// ListGeoIPSecretRefs returns the variables that GeoIPSource looks up.
func (s *Settings) ListGeoIPSecretRefs() SecretRefs {
	refs := SecretRefs{}
	if database := s.Ingest.Places; database != nil {
		refs.addIfSet(geoIPUsernameVariable, database.UsernameSecretRef)
		refs.addIfSet(geoIPPasswordVariable, database.PasswordSecretRef)
	}
	return refs
}

// GeoIPSource returns the location of the GeoIP database in spec.ingest.places, or the zero value if that is not set.
// getSecret returns the value of a variable from ListGeoIPSecretRefs.
func (s *Settings) GeoIPSource(getSecret func(variable string) string) GeoIPSource {
	if s.Ingest.Places == nil {
		return GeoIPSource{}
	}
	return GeoIPSource{
		URL:      s.Ingest.Places.URL,
		Username: TrimLineEnding(getSecret(geoIPUsernameVariable)),
		Password: TrimLineEnding(getSecret(geoIPPasswordVariable)),
	}
}

// ParseTrustedProxies parses the CIDRs of spec.ingest.trustedProxies.
func ParseTrustedProxies(cidrs []string) ([]netip.Prefix, error) {
	var networks []netip.Prefix
	for _, cidr := range cidrs {
		network, err := netip.ParsePrefix(cidr)
		if err != nil {
			return nil, fmt.Errorf("%q is not a CIDR, such as 10.0.0.0/8 or 10.1.2.3/32", cidr)
		}
		networks = append(networks, network)
	}
	return networks, nil
}

// checkIngest returns an error for each invalid field of spec.ingest, apart from its Pod settings.
func checkIngest(ingest v1alpha1.Ingest) []error {
	var errs []error
	if _, err := ParseTrustedProxies(ingest.TrustedProxies); err != nil {
		errs = append(errs, fmt.Errorf("spec.ingest.trustedProxies: %w", err))
	}
	if ingest.Places != nil {
		if err := checkGeoIPURL(ingest.Places.URL); err != nil {
			errs = append(errs, fmt.Errorf("spec.ingest.places.url: %w", err))
		}
	}
	return errs
}

// checkGeoIPURL returns an error unless rawURL is an HTTP or HTTPS URL without credentials.
func checkGeoIPURL(rawURL string) error {
	parsed, err := url.Parse(rawURL)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("must be an http or https URL")
	}
	if parsed.User != nil || parsed.Query().Has("license_key") {
		return errors.New("contains a credential; use usernameSecretRef and passwordSecretRef")
	}
	return nil
}
