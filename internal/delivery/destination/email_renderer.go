package destination

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	htmltemplate "html/template"
	"io"
	"maps"
	"regexp"
	"strings"
	texttemplate "text/template"
	"time"
	"unicode"

	"github.com/emersion/go-message/mail"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
)

// failOnMissingKey is the template option that makes a missing value an error, so that no incomplete email is sent.
const failOnMissingKey = "missingkey=error"

// template is a text/template or an html/template.
type template interface {
	Execute(output io.Writer, data any) error
}

// emailRenderer renders a message as a MIME email, with the templates of spec.email.
type emailRenderer struct {
	from    *mail.Address
	subject template
	// bodies has plain text before HTML, the order that multipart/alternative requires.
	bodies []bodyTemplate
	// projection selects the traits and tags that the templates read.
	projection profile.Projection
}

// bodyTemplate is the template of one MIME part.
type bodyTemplate struct {
	template
	// field is the name of the template's field in spec.email, for error messages.
	field     string
	mediaType string
}

// compileEmailRenderer parses the From address and the templates of spec, and adds any validation errors to errs. The
// result is usable only if there were none.
func compileEmailRenderer(spec *v1alpha1.Email, errs *fieldErrors) *emailRenderer {
	from, err := mail.ParseAddress(spec.From)
	if err != nil {
		errs.add("spec.email.from", fmt.Errorf("%q is not one address, such as Shop <hello@shop.example>", spec.From))
	}
	subject, err := texttemplate.New("subject").Option(failOnMissingKey).Parse(spec.Subject)
	errs.add("spec.email.subject", err)
	r := &emailRenderer{from: from, subject: subject}

	if spec.Text != "" {
		parsed, err := texttemplate.New("text").Option(failOnMissingKey).Parse(spec.Text)
		errs.add("spec.email.text", err)
		r.bodies = append(r.bodies, bodyTemplate{template: parsed, field: "text", mediaType: "text/plain"})
	}
	if spec.HTML != "" {
		parsed, err := htmltemplate.New("html").Option(failOnMissingKey).Parse(spec.HTML)
		if err == nil {
			err = checkHTMLEscaping(spec.HTML)
		}
		errs.add("spec.email.html", err)
		r.bodies = append(r.bodies, bodyTemplate{template: parsed, field: "html", mediaType: "text/html"})
	}
	if len(*errs) > 0 {
		return r
	}
	for _, source := range []string{spec.Subject, spec.Text, spec.HTML} {
		errs.add("spec.email", addTemplateFields(&r.projection, source))
	}
	return r
}

// checkHTMLEscaping returns an error if source has an action in a context where its value cannot be escaped.
// html/template detects that only at the first execution. The execution here fails on its first byte, a literal that is
// written to a closed pipe, so the operator never runs a loop in a user's template.
func checkHTMLEscaping(source string) error {
	parsed, err := htmltemplate.New("html").Parse("." + source)
	if err != nil {
		return err
	}
	reader, closedWriter := io.Pipe()
	_ = reader.Close()
	err = parsed.Execute(closedWriter, nil)
	if escapingErr, ok := errors.AsType[*htmltemplate.Error](err); ok {
		return escapingErr
	}
	return nil
}

// Compose implements Sender. It returns the complete email, headers included.
func (r *emailRenderer) Compose(message OutboundMessage) ([]byte, error) {
	to, err := mail.ParseAddress(message.Address)
	if err != nil || to.Address != message.Address {
		return nil, errors.New("the person's address is not one plain email address")
	}
	data, err := newTemplateData(message)
	if err != nil {
		return nil, err
	}
	subject, err := renderTemplate(r.subject, "subject", data)
	if err != nil {
		return nil, err
	}
	// The Message-Id is the same at every attempt, so that mail servers can drop duplicates. It ends with the "@domain"
	// of the From address.
	atDomain := r.from.Address[strings.LastIndex(r.from.Address, "@"):]
	var header mail.Header
	header.SetDate(time.Now())
	header.SetAddressList("From", []*mail.Address{r.from})
	header.SetAddressList("To", []*mail.Address{to})
	header.SetSubject(sanitizeHeaderValue(subject))
	header.SetMessageID(digest.HashJSON(message.Destination, message.ID) + atDomain)
	header.SetText("Footfall-Id", message.ID)
	header.Set("Auto-Submitted", "auto-generated")

	var email bytes.Buffer
	writer, err := mail.CreateInlineWriter(&email, header)
	if err != nil {
		return nil, err
	}
	for _, body := range r.bodies {
		if err := body.writePart(writer, data); err != nil {
			return nil, err
		}
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return email.Bytes(), nil
}

// writePart renders the template with data, and adds the result to writer as a MIME part.
func (b bodyTemplate) writePart(writer *mail.InlineWriter, data any) error {
	content, err := renderTemplate(b.template, b.field, data)
	if err != nil {
		return err
	}
	var header mail.InlineHeader
	header.SetContentType(b.mediaType, map[string]string{"charset": "utf-8"})
	part, err := writer.CreatePart(header)
	if err != nil {
		return err
	}
	_, err = io.WriteString(part, content)
	return errors.Join(err, part.Close())
}

// newTemplateData returns the data that templates see: the keys of the JSON that a webhook would get (wire.Envelope),
// and "traits" and "tags". Numbers keep all their digits. A null in the payload, the traits or the tags is removed, and
// so counts as missing.
func newTemplateData(message OutboundMessage) (map[string]any, error) {
	encoded, err := json.Marshal(struct {
		wire.Envelope
		Traits wire.Values `json:"traits"`
		Tags   wire.Values `json:"tags"`
	}{Envelope: NewEnvelope(message.Message), Traits: message.Traits, Tags: message.Tags})
	if err != nil {
		return nil, errInvalidPayload
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var data map[string]any
	if err := decoder.Decode(&data); err != nil {
		return nil, errInvalidPayload
	}
	for _, key := range []string{"payload", "traits", "tags"} {
		object, _ := data[key].(map[string]any)
		maps.DeleteFunc(object, func(_ string, value any) bool { return value == nil })
		data[key] = object
	}
	return data, nil
}

// failedActionPattern extracts the failed action, such as .payload.sku, from a template's execution error.
var failedActionPattern = regexp.MustCompile(` at <(.*?)>: `)

// renderTemplate executes t, the template in spec.email.<field>. Its error names only the failed action, because the
// rest of an execution error can quote personal data.
func renderTemplate(t template, field string, data any) (string, error) {
	var output strings.Builder
	if err := t.Execute(&output, data); err != nil {
		action := "a value"
		if submatches := failedActionPattern.FindStringSubmatch(err.Error()); submatches != nil {
			action = submatches[1]
		}
		return "", fmt.Errorf("spec.email.%s: %s is missing, or has the wrong type", field, action)
	}
	return output.String(), nil
}

// sanitizeHeaderValue replaces each run of white space and control characters by one space, to prevent header
// injection.
func sanitizeHeaderValue(value string) string {
	words := strings.FieldsFunc(value, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
