package destination

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

var errInvalidPayload = errors.New("the payload is not JSON")

// OutboundMessage is a queued message together with the current data about its person that the Destination needs.
type OutboundMessage struct {
	outbox.Message
	// ExclusionReason is the reason why the message must not be sent, or "" if it may be sent.
	ExclusionReason string
	// Address is the recipient of an email.
	Address string
	// Traits and Tags are available to email templates.
	Traits, Tags wire.Values
}

// NewEnvelope returns message in the form in which receivers get it. The envelope is the same at every attempt.
func NewEnvelope(message outbox.Message) wire.Envelope {
	userID, anonymousID := identity.ToUserOrAnonymousID(message.Person)
	return wire.Envelope{
		ID:          message.ID,
		Type:        message.Type,
		Timestamp:   message.At.UTC(),
		Cause:       message.Cause,
		Destination: message.Destination,
		Person:      message.Person,
		UserID:      userID,
		AnonymousID: anonymousID,
		Payload:     json.RawMessage(cmp.Or(message.Payload, "{}")),
	}
}

// encodeEnvelope returns the message's envelope as JSON: the body of a webhook request or of a Kafka record.
func (m OutboundMessage) encodeEnvelope() ([]byte, error) {
	encoded, err := json.Marshal(NewEnvelope(m.Message))
	if err != nil {
		return nil, errInvalidPayload
	}
	return encoded, nil
}

// PrepareMessages returns one OutboundMessage for each delivery, in the same order. It sets ExclusionReason if the
// person has opted out, is outside d.Audience or, for email, has no trusted address. It loads only the traits and tags
// that those checks and the templates read, and its error wraps isolate.ErrTooLarge if they are too large. A
// Destination's audience is the condition that a person must satisfy to get a message.
func (d *Destination) PrepareMessages(
	ctx context.Context, loader profile.EvalContextLoader, config *configstore.Config, deliveries []outbox.Delivery,
) ([]OutboundMessage, error) {
	messages := make([]OutboundMessage, len(deliveries))
	personIDs := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		messages[i].Message = delivery.Message
		personIDs[i] = delivery.Person
	}
	isEmail := d.Spec.Email != nil
	var optOutTraits []string
	if d.honorsOptOut {
		optOutTraits = config.GetOptOutTraits()
	}
	if len(deliveries) == 0 || d.Audience == nil && !isEmail && len(optOutTraits) == 0 {
		return messages, nil
	}

	var projection profile.Projection
	if isEmail {
		projection = d.emailRenderer.projection
	}
	projection.Traits = slices.Concat(projection.Traits, optOutTraits)
	people, err := loader.LoadProjection(ctx, config, personIDs, projection, d.Audience)
	if err != nil {
		return nil, fmt.Errorf("loading the recipients of destination %q: %w", d.Name, err)
	}
	var addressByPerson map[string]string
	if isEmail {
		addressByPerson, err = readTrustedAddresses(ctx, loader.DB, d.Spec.Email.ToTrait, people)
		if err != nil {
			return nil, fmt.Errorf("reading trait %q for destination %q: %w", d.Spec.Email.ToTrait, d.Name, err)
		}
	}
	for i := range messages {
		message := &messages[i]
		person := people[message.Person]
		if isEmail {
			message.Address = addressByPerson[person.Person]
			message.Traits = person.Traits
			message.Tags = person.Tags
		}
		isOptedOut := func(key string) bool { return identity.IsOptOutValue(string(person.Traits[key])) }
		switch {
		case slices.ContainsFunc(optOutTraits, isOptedOut):
			message.ExclusionReason = "the person has opted out"
		case !person.Satisfies(d.Audience):
			message.ExclusionReason = "the person is outside the audience"
		case isEmail && message.Address == "":
			message.ExclusionReason = fmt.Sprintf("no trusted source has set the trait %q", d.Spec.Email.ToTrait)
		}
	}
	return messages, nil
}

// readTrustedAddresses returns each person's email address, which is the value of trait, by the person's canonical id.
// It ignores values that were set with a public write key, because anyone could otherwise make the Project send email
// to any address.
func readTrustedAddresses(
	ctx context.Context, db *clickhouse.DB, trait string, people map[string]*profile.EvalContext,
) (map[string]string, error) {
	var ids []string
	personByID := map[string]string{}
	for _, person := range people {
		for _, id := range person.IDs {
			ids = append(ids, id)
			personByID[id] = person.Person
		}
	}
	q := db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "id String", ids)
	if err != nil {
		return nil, err
	}
	// The column sender is the id (such as user:42) under which the trait was set. Rows arrive in ascending precedence,
	// so a person's last row determines the address, and a JSON null clears it.
	statement := fmt.Sprintf(
		"SELECT sender, value FROM traits WHERE sender IN %s AND trait = %s AND trusted ORDER BY precedence",
		idTable, q.Bind(trait))
	addressByPerson := map[string]string{}
	var sender, value string
	err = q.ForEachRow(ctx, statement, func() error {
		person := personByID[sender]
		if value == "null" {
			delete(addressByPerson, person)
		} else {
			addressByPerson[person] = wire.FormatValue(json.RawMessage(value))
		}
		return nil
	}, &sender, &value)
	return addressByPerson, err
}
