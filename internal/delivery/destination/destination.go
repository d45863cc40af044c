// Package destination compiles a Destination, and implements its three transports: webhook, Kafka topic and email.
//
// The operator calls [Compile] to validate a spec. The dispatch worker reads due messages from package outbox, passes
// them to [Destination.PrepareMessages], and makes each delivery attempt with a [Sender].
package destination

import (
	"errors"
	"fmt"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/project"
)

// The defaults of spec.cap.
var (
	defaultCap      = plan.Cap{Times: 100, Per: time.Hour}
	defaultEmailCap = plan.Cap{Times: 10, Per: time.Hour}
)

// Destination is a validated Destination spec and the values that are parsed from it.
type Destination struct {
	Name string
	Spec v1alpha1.DestinationSpec
	// Audience is the condition that a person must satisfy to get a message, or nil for everyone.
	Audience *expr.Node
	// EventDefinitionVersions identifies the content of the EventDefinitions that Audience uses.
	EventDefinitionVersions []string
	// References lists every reference to a tag or a segment.
	References []plan.Reference
	// ExpireAfter is the age at which an undelivered message becomes dead, which means that it is no longer retried.
	ExpireAfter time.Duration
	// SendInterval is the minimum time between two attempts, or 0 without spec.rateLimit.
	SendInterval time.Duration
	// Cap is spec.cap, or its default.
	Cap plan.Cap
	// honorsOptOut is spec.honorOptOut, or its default.
	honorsOptOut bool
	// emailRenderer is nil without spec.email.
	emailRenderer *emailRenderer
}

// Compile validates the parts of spec that the CRD schema cannot. spec must have its defaults applied. The returned
// error joins one error for each invalid field.
func Compile(
	name string, spec v1alpha1.DestinationSpec, eventDefinitions plan.EventDefinitions, zone *time.Location,
) (*Destination, error) {
	d := &Destination{Name: name, Spec: spec}
	var errs fieldErrors

	expireAfter, err := timespan.Parse(string(spec.ExpireAfter))
	errs.add("spec.expireAfter", err)
	d.ExpireAfter = expireAfter.Duration()

	if spec.RateLimit != nil {
		per, err := timespan.Parse(string(spec.RateLimit.Per))
		errs.add("spec.rateLimit.per", err)
		d.SendInterval = per.Duration() / time.Duration(max(1, spec.RateLimit.Times))
	}
	d.Cap, err = compileCap(spec)
	if err != nil {
		errs = append(errs, err)
	}
	d.honorsOptOut = spec.Email != nil
	if spec.HonorOptOut != nil {
		d.honorsOptOut = *spec.HonorOptOut
	}
	if spec.Audience != "" {
		audience, err := expr.CompileCondition(string(spec.Audience), expr.PersonScope.WithZone(zone))
		errs.add("spec.audience", err)
		if err == nil {
			d.References = plan.FindReferences("spec.audience", audience)
			d.Audience, d.EventDefinitionVersions = eventDefinitions.Rewrite(audience)
		}
	}
	if spec.Webhook != nil {
		errs.add("spec.webhook.url", checkWebhookURL(spec.Webhook.URL))
	}
	if spec.Email != nil {
		errs.add("spec.email.server", project.CheckAddress(spec.Email.Server, "smtp.example:587"))
		if spec.Email.SecretRef != nil && spec.Email.Encryption == v1alpha1.NoEncryption {
			errs.add("spec.email.encryption",
				errors.New("a login needs StartTLS or TLS, or the password would be sent unencrypted"))
		}
		d.emailRenderer = compileEmailRenderer(spec.Email, &errs)
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return d, nil
}

// compileCap returns spec.Cap or, if that is unset, the default for the transport.
func compileCap(spec v1alpha1.DestinationSpec) (plan.Cap, error) {
	switch {
	case spec.Cap != nil:
		return plan.CompileCap("spec.cap", spec.Cap)
	case spec.Email != nil:
		return defaultEmailCap, nil
	}
	return defaultCap, nil
}

// fieldErrors collects the validation errors of a spec.
type fieldErrors []error

// add appends err unless it is nil. It prefixes err with field, which is a path such as spec.audience.
func (e *fieldErrors) add(field string, err error) {
	if err != nil {
		*e = append(*e, fmt.Errorf("%s: %w", field, err))
	}
}

// ListSecrets returns the Secret keys that the [Sender] for spec reads, by the name of their environment variable.
func ListSecrets(spec v1alpha1.DestinationSpec) project.SecretRefs {
	var refs []*v1alpha1.SecretKeyRef
	if spec.Webhook != nil {
		refs = append(refs, spec.Webhook.SigningSecretRef)
	}
	if spec.Email != nil {
		username, password := getCredentialRefs(spec.Email)
		refs = append(refs, spec.Email.CASecretRef, username, password)
	}
	secrets := project.SecretRefs{}
	for _, ref := range refs {
		if ref != nil {
			secrets[formatSecretVariable(ref)] = *ref
		}
	}
	return secrets
}

// formatSecretVariable returns the name of the environment variable for ref. The name is a hash of ref, so a Pod that
// started before the spec was edited cannot use the wrong Secret.
func formatSecretVariable(ref *v1alpha1.SecretKeyRef) string {
	return "FOOTFALL_SECRET_" + digest.HashJSON(ref)
}
