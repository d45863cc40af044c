// Package shop is the fictional shop of the sandbox's demo: its generated customers and events, and its web site. All
// generators have fixed seeds.
package shop

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"
)

const (
	customerCount = 3000
	historyDays   = 120
	day           = 24 * time.Hour
)

// customerProfile holds the parameters of one type of customer.
type customerProfile struct {
	// percent is this type's share of all customers.
	percent int
	// minVisits and maxVisits bound the number of visits in the whole history.
	minVisits, maxVisits int
	// addRate is the probability that a viewed product is added to the cart, and orderRate that a cart is ordered.
	addRate, orderRate float64
	// churnRate is the probability that the customer's last visit was more than 30 days ago.
	churnRate float64
}

var customerProfiles = []customerProfile{
	{percent: 45, minVisits: 1, maxVisits: 8, addRate: 0.08, orderRate: 0, churnRate: 0.25},     // non-buyers
	{percent: 43, minVisits: 3, maxVisits: 11, addRate: 0.14, orderRate: 0.45, churnRate: 0.25}, // occasional buyers
	{percent: 12, minVisits: 9, maxVisits: 22, addRate: 0.24, orderRate: 0.7, churnRate: 0.3},   // big spenders
}

// event is one row of the history, the generated events of all customers.
type event struct {
	customer  int
	timestamp time.Time
	name      string
	product   *product
	// quantity and orderNumber are set only for an order line.
	quantity, orderNumber int
}

// historyGenerator accumulates the events of all customers.
type historyGenerator struct {
	random  *rand.Rand
	catalog catalog
	// until is the end of the history.
	until      time.Time
	events     []event
	orderCount int
}

// WriteHistory writes the events of 3,000 customers in the 120 days before until, as CSV in time order. The output
// depends only on until.
func WriteHistory(out io.Writer, until time.Time) error {
	rows := [][]string{{"user_id", "time", "event", "category", "sku", "price", "quantity", "order"}}
	for _, e := range generateEvents(until) {
		rows = append(rows, e.toCSVRow())
	}
	return csv.NewWriter(out).WriteAll(rows)
}

// generateEvents returns the history that ends at until, in time order.
func generateEvents(until time.Time) []event {
	random := newSeededRandom()
	g := historyGenerator{random: random, catalog: generateCatalog(random), until: until.UTC()}
	for customer := 1; customer <= customerCount; customer++ {
		g.addCustomer(customer, g.chooseProfile())
	}
	slices.SortStableFunc(g.events, func(a, b event) int { return a.timestamp.Compare(b.timestamp) })
	return g.events
}

// chooseProfile returns one of customerProfiles at random, weighted by percent.
func (g *historyGenerator) chooseProfile() customerProfile {
	remaining := g.random.IntN(100)
	index := 0
	for remaining >= customerProfiles[index].percent {
		remaining -= customerProfiles[index].percent
		index++
	}
	return customerProfiles[index]
}

// addCustomer adds the events of all visits of customer to g.events. Most visits are to one favourite category.
func (g *historyGenerator) addCustomer(customer int, profile customerProfile) {
	inactiveDays := 0
	if g.random.Float64() < profile.churnRate {
		inactiveDays = g.chooseInt(35, 80)
	}
	favouriteCategory := g.random.IntN(len(categories))
	for range g.chooseInt(profile.minVisits, profile.maxVisits) {
		categoryIndex := favouriteCategory
		if g.random.Float64() < 0.4 {
			categoryIndex = g.random.IntN(len(categories))
		}
		start := g.chooseVisitStart(g.chooseInt(inactiveDays, historyDays-1))
		g.addVisit(customer, profile, categoryIndex, start)
	}
}

// chooseVisitStart returns a time in the 24 hours that ended daysAgo days ago, most likely in the afternoon (UTC). It
// leaves an hour for the visit to end before the history does.
func (g *historyGenerator) chooseVisitStart(daysAgo int) time.Time {
	latest := g.until.Add(-time.Hour - time.Duration(daysAgo)*day)
	timeOfDay := g.chooseSeconds(3*3600, 12*3600) + g.chooseSeconds(3*3600, 12*3600)
	start := latest.Truncate(day).Add(timeOfDay)
	if start.After(latest) {
		start = start.Add(-day)
	}
	if start.Before(g.until.Add(-historyDays * day)) {
		start = start.Add(day)
	}
	return start
}

// addVisit adds a few product views in one category. Some add the product to a cart, which may then be ordered.
func (g *historyGenerator) addVisit(customer int, profile customerProfile, categoryIndex int, start time.Time) {
	now := start
	var cart []*product
	for range g.chooseInt(1, 7) {
		viewed := g.catalog.chooseProduct(g.random, categoryIndex)
		g.events = append(g.events, event{customer: customer, timestamp: now, name: "Product Viewed", product: viewed})
		now = now.Add(g.chooseSeconds(10, 180))
		if g.random.Float64() < profile.addRate && !slices.Contains(cart, viewed) {
			added := event{customer: customer, timestamp: now, name: "Product Added", product: viewed}
			g.events = append(g.events, added)
			cart = append(cart, viewed)
			now = now.Add(g.chooseSeconds(5, 60))
		}
	}
	if len(cart) == 0 || g.random.Float64() >= profile.orderRate {
		return
	}
	g.orderCount++
	now = now.Add(g.chooseSeconds(60, 300))
	for _, ordered := range cart {
		g.events = append(g.events, event{
			customer:    customer,
			timestamp:   now,
			name:        "Order Line",
			product:     ordered,
			quantity:    g.chooseInt(1, ordered.category.maxQuantity),
			orderNumber: g.orderCount,
		})
	}
}

// chooseInt returns a uniformly random integer from minimum to maximum, inclusive.
func (g *historyGenerator) chooseInt(minimum, maximum int) int {
	return minimum + g.random.IntN(maximum-minimum+1)
}

// chooseSeconds returns a uniformly random duration from minimum to maximum seconds, inclusive.
func (g *historyGenerator) chooseSeconds(minimum, maximum int) time.Duration {
	return time.Duration(g.chooseInt(minimum, maximum)) * time.Second
}

// toCSVRow returns e's cells in the order of WriteHistory's header.
func (e event) toCSVRow() []string {
	var quantity, orderID string
	if e.orderNumber > 0 {
		quantity = strconv.Itoa(e.quantity)
		orderID = fmt.Sprintf("order-%05d", e.orderNumber)
	}
	return []string{
		formatUserID(e.customer), e.timestamp.Format(time.RFC3339), e.name,
		e.product.category.name, e.product.sku, e.product.price, quantity, orderID,
	}
}
