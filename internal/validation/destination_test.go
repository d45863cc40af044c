package validation

import (
	"testing"
)

// Validate reports a Destination's invalid transport, template or reference, with the line and field.
func TestValidate_Destination(t *testing.T) {
	formatDestination := func(spec ...string) string { return formatManifest("Destination", "crm", spec...) }
	const webhook = "webhook: {url: https://crm.example}"
	formatEmail := func(extraFields string) string {
		return formatDestination(`email: {server: "smtp.example:587", from: a@shop.example, subject: Hi, ` +
			extraFields + "}")
	}
	runCases(t, Options{}, map[string]testCase{
		"webhook": expectValid(formatDestination(webhook, "audience: traits.unsubscribed != true",
			"rateLimit: {times: 5}")),
		"email": expectValid(
			formatEmail(`html: "{{range 99999999999}}{{end}}<b>{{.traits.name}}</b>"`)),
		"two transports": expectProblems(formatDestination(webhook, "kafka: {topic: crm}"),
			"4: Destination/crm: spec: "),
		"no scheme": expectProblems(formatDestination("webhook: {url: crm.example}"),
			"5: Destination/crm: spec.webhook.url: must be an http or https URL"),
		"credential": expectProblems(formatDestination(`webhook: {url: "https://a:b@crm.example"}`),
			"5: Destination/crm: spec.webhook.url: holds a credential"),
		"too long": expectProblems(formatDestination(webhook, "expireAfter: 999999999d"),
			"6: Destination/crm: spec.expireAfter: "),
		"no segment": expectProblems(formatDestination(webhook, "audience: segment('vips')")+
			formatSegment("vip", "did('Paid')"), "6: Destination/crm: spec.audience: "),
		"no body": expectProblems(formatEmail("toTrait: mail"), "5: Destination/crm: spec.email: "),
		"template": expectProblems(formatEmail(`text: "{{.id"`),
			"5: Destination/crm: spec.email.text: template: text:1: unclosed action"),
		"unsafe": expectProblems(formatEmail(`html: "<a href='{{.id}}"`),
			"5: Destination/crm: spec.email.html: "),
		"login without encryption": expectProblems(formatEmail("text: Hi, encryption: None, secretRef: {name: smtp}"),
			"5: Destination/crm: spec.email.encryption: a login needs"),
		"invalid allowPrivate": expectProblems(formatProject("shop", "dispatch: {allowPrivate: [10.0.0]}"),
			"5: Project/shop: spec.dispatch.allowPrivate: "),
	})
}
