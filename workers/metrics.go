package workers

import (
	"cmp"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

var (
	httpRequests = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_http_requests_total",
		Help: "Requests answered, by route pattern and status.",
	}, []string{"route", "code"})
	httpRequestDuration = promauto.NewHistogramVec(prometheus.HistogramOpts{
		Name: "footfall_http_request_duration_seconds",
		Help: "Time taken to answer a request, by route pattern.",
	}, []string{"route"})
)

// instrumentHandler records the count and the duration of handler's requests. The label is the pattern that a ServeMux
// matched, because with the path a client could create any number of label values.
func instrumentHandler(handler http.Handler) http.Handler {
	routeLabel := promhttp.WithLabelFromRequest("route", func(r *http.Request) string {
		return cmp.Or(r.Pattern, "unmatched")
	})
	timed := promhttp.InstrumentHandlerDuration(httpRequestDuration, handler, routeLabel)
	return promhttp.InstrumentHandlerCounter(httpRequests, timed, routeLabel)
}
