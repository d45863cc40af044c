//go:build slow

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// shopper is the reference model of one person, from which the test computes the expected counts.
type shopper struct {
	city, email string
	spend       int
	likes       []string
	// isEarly means that the person's events are dated 2024-05-01, and not an hour ago.
	isEarly bool
}

func livesInYork(s shopper) bool { return s.city == "York" }

func isBigSpender(s shopper) bool { return s.spend > 5000 }

func isBigSpenderInYork(s shopper) bool { return livesInYork(s) && isBigSpender(s) }

// countsFixture is a Project with the events of shoppers.
type countsFixture struct {
	fixture
	shoppers        []shopper
	analyst, viewer *stack.APIClient
}

// TestCounts_MatchReferenceModel compares the counts that the CLI and the API report with counts that the test computes
// from the generated shoppers.
func TestCounts_MatchReferenceModel(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	assert.Equal(t, "preview with no events", p.Footfall("preview", "!did('Paid')"), "0 of 0 people (-)")
	f := countsFixture{
		fixture:  newFixture(t, p),
		shoppers: sendShopperEvents(p),
		analyst:  p.NewAPIClient("footfall-analyst"),
		viewer:   p.NewAPIClient("footfall-viewer"),
	}
	runStep(t, "previews equal segments", func(t *testing.T) { f.withTest(t).buildSegmentsAndCheckPreviews() })
	t.Run("invalid requests", func(t *testing.T) { f.withTest(t).checkInvalidRequests() })
	t.Run("portrait", func(t *testing.T) { f.withTest(t).checkPortrait() })
	t.Run("overlap and listings", func(t *testing.T) { f.withTest(t).checkOverlapHistoryAndListings() })
	t.Run("a viewer cannot identify a person", func(t *testing.T) { f.withTest(t).checkViewerPrivacy() })
	t.Run("reads during a build", func(t *testing.T) { f.withTest(t).checkReadsDuringBuild() })
}

func (f countsFixture) withTest(t *testing.T) countsFixture {
	f.fixture = newFixture(t, f.Project)
	f.analyst = f.analyst.WithTest(t)
	f.viewer = f.viewer.WithTest(t)
	return f
}

// sendShopperEvents generates shoppers, and waits until their events are stored. There are more shoppers than the limit
// on a tag's bitmaps, and only three live in Hay.
func sendShopperEvents(p *stack.Project) (shoppers []shopper) {
	random := rand.New(rand.NewPCG(7, 7))
	var messages []string
	for i := range 1100 {
		userID := fmt.Sprint("u", i)
		s := shopper{
			city:    []string{"Leeds", "Leeds", "York", "Bath"}[random.IntN(4)],
			email:   userID + "@shop.example",
			isEarly: random.IntN(3) == 0,
			// The two slice expressions select one or two consecutive items, from a random index.
			likes: []string{"tea", "jam", "books", "hats"}[random.IntN(3):][:1+random.IntN(2)],
		}
		if i < 3 {
			s.city = "Hay"
		}
		timestamp := time.Now().Add(-time.Hour)
		if s.isEarly {
			timestamp = time.Date(2024, 5, 1, 12, 0, 0, 0, time.UTC)
		}
		common := fmt.Sprintf(`"userId":%q,"timestamp":%q,`, userID, formatISOTime(timestamp))
		traits := fmt.Sprintf(`{"city":%q,"email":%q,"likes":["%s"]}`, s.city, s.email, strings.Join(s.likes, `","`))
		messages = append(messages, formatMessage("identify", common+`"traits":`+traits))
		if i%20 != 19 {
			s.spend = 1 + 7*i
			payment := fmt.Sprintf(`"event":"Paid","properties":{"total":%d}`, s.spend)
			messages = append(messages, formatMessage("track", common+payment))
		}
		shoppers = append(shoppers, s)
	}
	// This visitor logs in as a shopper, and so adds no person.
	messages = append(messages,
		formatMessage("track", `"anonymousId":"v","event":"Looked"`),
		formatMessage("identify", `"anonymousId":"v","userId":"u5"`))
	for batch := range slices.Chunk(messages, 1000) {
		p.SendBatch("web", batch...)
	}
	p.WaitForSQL("SELECT count(), uniqExact(person) FROM person_events",
		fmt.Sprintf("%d\t%d", len(messages), len(shoppers)))
	return shoppers
}

func (f countsFixture) countShoppers(predicate func(shopper) bool) (count int64) {
	for _, s := range f.shoppers {
		if predicate(s) {
			count++
		}
	}
	return count
}

// previewMembers returns the number of people that POST /v1/preview counts for the expression match.
func (f countsFixture) previewMembers(client *stack.APIClient, match string) int64 {
	body := client.MustCall(http.MethodPost, "/v1/preview", formatPreviewRequest(match))
	return decodeJSON[wire.PreviewResponse](f.t, body).Members
}

// buildSegmentsAndCheckPreviews applies the tags and segments that the later subtests use. For each segment, it checks
// that a preview (a count of an expression's matches, without a build), the built segment and the reference model
// agree. It also checks that previews work before any build, and that repeated previews reuse one identity snapshot,
// the stored mapping from ids to people.
func (f countsFixture) buildSegmentsAndCheckPreviews() {
	assert.Equal(f.t, "preview before any build", f.previewMembers(f.analyst, "traits.city == 'York' && did('Paid')"),
		f.countShoppers(func(s shopper) bool { return livesInYork(s) && s.spend > 0 }))
	assert.Equal(f.t, "preview of the visitor who logged in",
		f.previewMembers(f.analyst, "did('Looked') && traits.email == 'u5@shop.example'"), 1)

	cases := []struct {
		name, match, asOf string
		predicate         func(shopper) bool
	}{
		{name: "york", match: "tag('city') == 'York'", predicate: livesInYork},
		{name: "big", match: "tag('spend') > 5000", predicate: isBigSpender},
		{
			name:  "nested",
			match: "!(segment('york') || 'tea' in tag('likes')) || !has(tag('spend'))",
			predicate: func(s shopper) bool {
				return !livesInYork(s) && !slices.Contains(s.likes, "tea") || s.spend == 0
			},
		},
		{
			name:      "recent",
			match:     "did('Paid', '7d', properties.total < 900) && traits.city != 'Bath'",
			predicate: func(s shopper) bool { return !s.isEarly && s.spend > 0 && s.spend < 900 && s.city != "Bath" },
		},
		{
			name:      "two-inputs",
			match:     "tag('city') == traits.city && !segment('big')",
			predicate: func(s shopper) bool { return !isBigSpender(s) },
		},
		{
			name:      "then",
			match:     "tag('city') != 'Leeds'",
			asOf:      "2024-05-01",
			predicate: func(s shopper) bool { return s.isEarly && s.city != "Leeds" },
		},
	}
	manifests := []string{
		formatTag("city", "trait: city\npath: [Generic, Basics, City]"),
		formatTag("email", "trait: email"),
		formatTag("likes", "trait: likes"),
		formatTag("spend", spendSpec),
		// Unlike spend, this tag has few enough values to have a bitmap for each.
		formatTag("small",
			"aggregate: {event: Paid, where: properties.total < 700, function: Sum, of: properties.total}"),
	}
	for _, c := range cases {
		manifest := formatSegment(c.name, c.match)
		if c.asOf != "" {
			manifest += fmt.Sprintf("  asOf: %q\n", c.asOf)
		}
		manifests = append(manifests, manifest)
	}
	f.Apply(manifests...)
	f.WaitUntilReady("tags,segments")
	for _, c := range cases {
		preview := decodeJSON[wire.PreviewResponse](f.t,
			f.Footfall("preview", c.match, "--as-of", c.asOf, "-o", "json"))
		assert.Equal(f.t, "preview of "+c.name, preview.Members, f.countShoppers(c.predicate))
		assert.Equal(f.t, "members of "+c.name, getMemberCount(f.Project, c.name), fmt.Sprint(preview.Members))
	}

	const countSnapshots = "SELECT count() FROM identity_snapshots"
	snapshotCount := f.RunSQL(countSnapshots)
	for range 5 {
		f.previewMembers(f.analyst, "did('Paid')")
	}
	assert.Equal(f.t, "identity snapshots after previews with no new event", f.RunSQL(countSnapshots), snapshotCount)
}

// checkInvalidRequests checks the errors for malformed requests and misspelled names, and the
// warnings about unknown event names.
func (f countsFixture) checkInvalidRequests() {
	_, err := f.TryFootfall("preview", "tag('citty') == 'York'")
	assert.Contains(f.t, err, "column", `no tag named "citty"`, `"city"`)
	misspelled := formatPreviewRequest("did('Paid') || did('Piad') || did('Piad', '1d') || did('Unheard of')")
	assert.Contains(f.t, f.analyst.MustCall(http.MethodPost, "/v1/preview", misspelled),
		`"warnings":["no event is named \"Piad\"; did you mean \"Paid\"?","no event is named \"Unheard of\""]`)
	viewerPreview := decodeJSON[wire.PreviewResponse](f.t,
		f.viewer.MustCall(http.MethodPost, "/v1/preview", misspelled))
	assert.Equal(f.t, "warning count for a viewer", len(viewerPreview.Warnings), 2)

	for request, expected := range map[string]string{
		formatPreviewRequest("tag('city') = 'York'"): "column",
		formatPreviewRequest(""):                     "empty",
		`{"match":"true","asOf":"May"}`:              "not a date",
		`{"mach":"true"}`:                            "mach",
	} {
		status, body := f.analyst.Call(http.MethodPost, "/v1/preview", request)
		assert.Equal(f.t, "status of "+request, status, http.StatusBadRequest)
		assert.Contains(f.t, body, expected)
	}
	for path, suggestion := range map[string]string{
		"/v1/segments/yrok/portrait":          "york",
		"/v1/segments/york/portrait?tag=spnd": "spend",
		"/v1/segments/york/overlap/bigg":      `big\"?`,
		"/v1/tags/like":                       "likes",
	} {
		status, body := f.analyst.Call(http.MethodGet, path, "")
		assert.Equal(f.t, "status of "+path, status, http.StatusNotFound)
		assert.Contains(f.t, body, suggestion)
	}
}

// checkPortrait checks the portrait of the segment big, which is the distribution of each tag's values among its
// members and among everyone. A slice of a portrait is one value of a tag, or one range of a numeric tag.
func (f countsFixture) checkPortrait() {
	portrait := decodeJSON[wire.Portrait](f.t, f.analyst.MustCall(http.MethodGet, "/v1/segments/big/portrait", ""))
	assert.Equal(f.t, "members", portrait.Members, f.countShoppers(isBigSpender))
	assert.Equal(f.t, "everyone", portrait.Everyone, int64(len(f.shoppers)))
	labelsByTag := map[string][]string{}
	for _, tag := range portrait.Tags {
		for _, slice := range tag.Slices {
			// The label is the slice's value or, for a range, which has a nil Value, its lower bound.
			label := *cmp.Or(slice.Value, &slice.From)
			labelsByTag[tag.Tag] = append(labelsByTag[tag.Tag], label)
			isInSlice := func(s shopper) bool { return s.city == label || slices.Contains(s.likes, label) }
			if tag.Ranges {
				from, _ := strconv.Atoi(cmp.Or(slice.From, "1"))
				below, _ := strconv.Atoi(cmp.Or(slice.Below, "1000000"))
				isInSlice = func(s shopper) bool {
					return from <= s.spend && s.spend < below && (tag.Tag == "spend" || s.spend < 700)
				}
			}
			assert.Equal(f.t, "people with "+label, slice.People, f.countShoppers(isInSlice))
			assert.Equal(f.t, "members with "+label, *slice.Members,
				f.countShoppers(func(s shopper) bool { return isInSlice(s) && isBigSpender(s) }))
		}
		slices.Sort(labelsByTag[tag.Tag])
	}
	assert.DeepEqual(f.t, "slice labels", labelsByTag, map[string][]string{
		"city":  {"Bath", "Leeds", "York"},
		"likes": {"books", "hats", "jam", "tea"},
		"small": {"", "200", "400"},
		"spend": {"", "1000", "1500", "2000", "3000", "4000", "4600", "5000", "6000", "7000"},
	})
	output := f.Footfall("portrait", "segment/big", "--tag", "city,spend")
	assert.Contains(f.t, output, "LIFT", "Leeds", "under 1000", "7000 or more")
	assertNotContains(f.t, output, "likes")
}

// checkOverlapHistoryAndListings checks the number of people in both, either and only one of the segments york and big.
// It also checks the size history of york, and the API's descriptions of the segments and tags.
func (f countsFixture) checkOverlapHistoryAndListings() {
	york := f.countShoppers(livesInYork)
	big := f.countShoppers(isBigSpender)
	both := f.countShoppers(isBigSpenderInYork)
	overlap := decodeJSON[wire.Overlap](f.t, f.Footfall("overlap", "york", "big", "-o", "json"))
	assert.DeepEqual(f.t, "overlap", overlap, wire.Overlap{
		Segments: [2]string{"york", "big"},
		Members:  [2]int64{york, big},
		Only:     [2]int64{york - both, big - both},
		Both:     both,
		Either:   york + big - both,
		Percents: [2]*float64{wire.Precision{}.ComputePercent(both, york), wire.Precision{}.ComputePercent(both, big)},
	})
	assert.Contains(f.t, f.Footfall("overlap", "york", "big"), fmt.Sprint(york+big-both, " people are in either"))
	assert.Contains(f.t, f.Footfall("history", "york"), "MEMBERS", fmt.Sprintf("  %d  ", york))
	assert.Contains(f.t, f.viewer.MustCall(http.MethodGet, "/v1/segments/york/history", ""),
		fmt.Sprintf(`"members":%d`, york))
	assert.Contains(f.t, f.viewer.MustCall(http.MethodGet, "/v1/segments", ""),
		`"name":"nested","dependsOn":["segment/york","tag/likes","tag/spend"]`)
	assert.Contains(f.t, f.analyst.MustCall(http.MethodGet, "/v1/tags", ""),
		`"fullName":"Generic_Basics_City"`, `"name":"Generic_Basics_City_York"`, `"sum":"4016980"`)
	assert.Contains(f.t, f.viewer.MustCall(http.MethodGet, "/v1/tags/city", ""),
		fmt.Sprintf(`{"value":"York","fullName":"Generic_Basics_City_York","people":%d}`, york))
}

// checkViewerPrivacy checks that a viewer gets counts rounded down to tens, and no value that few people have.
func (f countsFixture) checkViewerPrivacy() {
	for _, match := range []string{
		"traits.email == 'u1@shop.example'", "tag('email') == 'u1@shop.example'", "tag('spend') == 8",
		"tag('small') == 8", "did('Paid', '7d', properties.total == 8)",
	} {
		status, body := f.viewer.Call(http.MethodPost, "/v1/preview", formatPreviewRequest(match))
		assert.Equal(f.t, "status of "+match, status, http.StatusForbidden)
		assert.Contains(f.t, body, "single out a person")
	}
	assert.Equal(f.t, "people in Hay for an analyst", f.previewMembers(f.analyst, "tag('city') == 'Hay'"), 3)
	assert.Equal(f.t, "people in Hay for a viewer", f.previewMembers(f.viewer, "tag('city') == 'Hay'"), 0)
	for _, path := range []string{"/v1/tags", "/v1/tags/city", "/v1/tags/email", "/v1/segments/big/portrait"} {
		assertNotContains(f.t, f.viewer.MustCall(http.MethodGet, path, ""), "Hay", "@shop", `"max"`)
	}
	portrait := decodeJSON[wire.Portrait](f.t, f.viewer.MustCall(http.MethodGet, "/v1/segments/big/portrait", ""))
	assert.Greater(f.t, "tags in a viewer's portrait", len(portrait.Tags), 0)
	for _, tag := range portrait.Tags {
		for _, slice := range tag.Slices {
			assert.Equal(f.t, "last digit of a member count of "+tag.Tag, *slice.Members%10, 0)
		}
	}
	roundedBoth := f.countShoppers(isBigSpenderInYork) / 10 * 10
	assert.Contains(f.t, f.viewer.MustCall(http.MethodGet, "/v1/segments/york/overlap/big", ""),
		fmt.Sprintf(`"both":%d,`, roundedBoth))
	allowGuestToken(f.Project, "footfall-viewer")
	output := f.Footfall("preview", "tag('city') == 'York' && segment('big') && did('Paid')",
		"--as", "guest", "--api-url", f.WorkerURL("api"))
	assert.Contains(f.t, output, fmt.Sprint(roundedBoth, " of 1100 people"), "rounded down")
}

// checkReadsDuringBuild moves shoppers to York, and polls while the tag and its segment are rebuilt. Every read must
// see the old build or the new one, and a read that starts after the build must see the new one.
func (f countsFixture) checkReadsDuringBuild() {
	for round := range 2 {
		oldCount := f.countShoppers(livesInYork)
		var moves []string
		for i := 50 * round; i < 50*(round+1); i++ {
			f.shoppers[i].city = "York"
			moves = append(moves, formatIdentify(fmt.Sprint("u", i), `{"city":"York"}`))
		}
		f.SendBatch("web", moves...)
		newCount := f.countShoppers(livesInYork)
		buildResult := make(chan error, 1)
		go func() {
			_, err := f.TryFootfall("build", "segment/york")
			buildResult <- err
		}()
		for len(buildResult) == 0 {
			f.assertYorkReadsAreConsistent(oldCount, newCount)
			time.Sleep(50 * time.Millisecond)
		}
		f.assertYorkReadsAreConsistent(newCount)
		assert.Equal(f.t, "build error", <-buildResult, nil)
		assert.Equal(f.t, "count by trait", f.previewMembers(f.analyst, "traits.city == 'York'"), newCount)
	}
}

// assertYorkReadsAreConsistent counts the people in York in two ways: by listing the segment york, and by previewing
// the tag city. It stops the test unless each count is in allowed. It also checks that everyone with the tag value York
// is in the segment, which shows that the tag and the segment come from the same build.
func (f countsFixture) assertYorkReadsAreConsistent(allowed ...int64) {
	f.t.Helper()
	listed := int64(strings.Count(f.analyst.MustCall(http.MethodGet, "/v1/segments/york/members", ""), "\n") + 1)
	previewed := f.previewMembers(f.analyst, "tag('city') == 'York'")
	if !slices.Contains(allowed, previewed) || !slices.Contains(allowed, listed) {
		f.t.Fatalf("expected one of %v, got %d from a preview and %d listed members", allowed, previewed, listed)
	}
	assert.Equal(f.t, "people with the tag value but outside its segment",
		f.previewMembers(f.analyst, "tag('city') == 'York' && !segment('york')"), 0)
}
