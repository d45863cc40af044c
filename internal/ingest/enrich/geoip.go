package enrich

import (
	"net/netip"
	"sync/atomic"

	"github.com/oschwald/maxminddb-golang/v2"
)

// GeoIPResolver looks up the location of IP addresses. The zero value is ready to use, and finds nothing until
// [GeoIPResolver.StartRefreshing] has downloaded a database.
type GeoIPResolver struct {
	database atomic.Pointer[geoDatabase]
}

// geoDatabase is one downloaded MaxMind-format database.
type geoDatabase struct {
	reader *maxminddb.Reader
	// locationCache maps the offset of a record in the database to the result of encodeLocation.
	locationCache lockFreeCache[string]
}

// geoRecord is the part of a database record that is used.
type geoRecord struct {
	City    geoArea   `maxminddb:"city"`
	Regions []geoArea `maxminddb:"subdivisions"`
	Country geoArea   `maxminddb:"country"`
}

// geoArea is a city, a region or a country in a geoRecord.
type geoArea struct {
	Code  string `maxminddb:"iso_code"`
	Names struct {
		English string `maxminddb:"en"`
	} `maxminddb:"names"`
}

// Lookup returns the JSON of context.location for address, or "" if its location is unknown.
func (r *GeoIPResolver) Lookup(address netip.Addr) string {
	database := r.database.Load()
	if database == nil || !address.IsValid() {
		return ""
	}
	result := database.reader.Lookup(address)
	if !result.Found() {
		return ""
	}
	offset := uint64(result.Offset())
	location, found := database.locationCache.get(offset)
	if !found {
		location = encodeLocation(result)
		database.locationCache.put(offset, location)
	}
	return location
}

// encodeLocation returns the JSON of context.location for a record, or "" if the record cannot be decoded.
func encodeLocation(result maxminddb.Result) string {
	var record geoRecord
	if err := result.Decode(&record); err != nil {
		return ""
	}
	var region geoArea
	if len(record.Regions) > 0 {
		region = record.Regions[0]
	}
	return encodeStringObject(
		"city", record.City.Names.English,
		"region", region.Names.English,
		"country", record.Country.Names.English,
		"countryCode", record.Country.Code)
}
