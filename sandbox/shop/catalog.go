package shop

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

const productsPerCategory = 40

// category is a product category.
type category struct {
	name               string
	minPrice, maxPrice float64
	// maxQuantity is the largest quantity in one order line.
	maxQuantity int
}

var categories = []category{
	{name: "phones", minPrice: 150, maxPrice: 1100, maxQuantity: 1},
	{name: "laptops", minPrice: 450, maxPrice: 2200, maxQuantity: 1},
	{name: "audio", minPrice: 20, maxPrice: 350, maxQuantity: 2},
	{name: "home", minPrice: 8, maxPrice: 180, maxQuantity: 3},
	{name: "books", minPrice: 6, maxPrice: 45, maxQuantity: 3},
}

// product is one item that the shop sells. Its price is a decimal string, such as "19.99".
type product struct {
	category *category
	sku      string
	price    string
}

// catalog holds the products of each element of categories, at the same index.
type catalog [][]product

// newSeededRandom returns the random source of the history (the shop's generated events), with a fixed seed. The
// catalog is generated first from it, so the history and the web site have the same products.
func newSeededRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// generateCatalog returns productsPerCategory products for each category, with random prices.
func generateCatalog(random *rand.Rand) catalog {
	products := make(catalog, len(categories))
	for i := range categories {
		c := &categories[i]
		for productIndex := range productsPerCategory {
			// Prices are log-uniform, so that cheap products outnumber expensive ones.
			price := c.minPrice * math.Pow(c.maxPrice/c.minPrice, random.Float64())
			products[i] = append(products[i], product{
				category: c,
				sku:      fmt.Sprintf("%s-%03d", strings.ToUpper(c.name[:3]), productIndex+1),
				price:    fmt.Sprintf("%d.99", int(price)),
			})
		}
	}
	return products
}

// chooseProduct returns a random product of a category. Earlier products are more likely, which makes them best
// sellers.
func (c catalog) chooseProduct(random *rand.Rand, categoryIndex int) *product {
	productIndex := min(random.IntN(productsPerCategory), random.IntN(productsPerCategory))
	return &c[categoryIndex][productIndex]
}
