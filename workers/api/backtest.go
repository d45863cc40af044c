package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/evaluate"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/validation"
	"footfall.dev/footfall/workers"
)

const (
	backtestTimeout      = 10 * time.Minute
	maxBacktestBodyBytes = 1 << 20
	// maxBacktestLimit is the maximum of wire.BacktestRequest.Limit.
	maxBacktestLimit = 1_000_000
)

// handleBacktest evaluates a rule against stored events, and reports its matches without sending any message. It first
// waits for a query slot, and briefly for the accepted events to be stored.
func (s *server) handleBacktest(w http.ResponseWriter, r *http.Request) error {
	var request wire.BacktestRequest
	if err := decodeJSONBody(w, r, maxBacktestBodyBytes, &request); err != nil {
		return newBadRequestError("%v", err)
	}
	if request.Limit < 0 || request.Limit > maxBacktestLimit {
		return newBadRequestError("limit must be from 0 to %d", maxBacktestLimit)
	}
	ctx, cancel := context.WithTimeout(r.Context(), backtestTimeout)
	defer cancel()
	snapshot, err := s.loadSnapshot(ctx, s.catalog.RecentIndex)
	if err != nil {
		return err
	}
	backtest := evaluate.Backtest{
		Loader: profile.EvalContextLoader{Reader: s.profileReader(), Zone: s.project.Zone},
		Config: snapshot.config,
		Limit:  request.Limit,
	}
	backtest.Rule, err = s.compileBacktestRule(ctx, request, snapshot)
	if err != nil {
		return err
	}
	now := time.Now().In(s.project.Zone).Truncate(time.Millisecond)
	backtest.From, backtest.To, err = parseBacktestRange(request, now)
	if err != nil {
		return err
	}

	if err := s.acquireQuerySlot(ctx); err != nil {
		return err
	}
	defer s.releaseQuerySlot()
	// The events that have been accepted should be stored before they are replayed.
	if _, err := s.waitBrieflyForWatermark(ctx); err != nil {
		return err
	}
	result, err := backtest.Run(ctx)
	if ctx.Err() != nil {
		return newOverLimitError("this needs more than %.0f minutes; ask for fewer days", backtestTimeout.Minutes())
	}
	if err != nil {
		return err
	}
	result.Warnings = s.findUnknownNames(ctx, snapshot.config, backtest.Rule.DataNames, 1).Messages()
	workers.WriteJSON(w, http.StatusOK, result)
	return nil
}

// compileBacktestRule compiles the rule that request names or contains, and checks that the tags and segments that it
// reads are built.
func (s *server) compileBacktestRule(
	ctx context.Context, request wire.BacktestRequest, snapshot requestSnapshot,
) (*cep.Rule, error) {
	entry, err := findBacktestRule(ctx, request, snapshot.config)
	if err != nil {
		return nil, err
	}
	// A running rule ignores events from before Since, and a backtest must not.
	entry.Since = time.Time{}
	rule, err := cep.Compile(entry, plan.CompileEventDefinitions(snapshot.config), s.project.Zone)
	if err != nil {
		return nil, newBadRequestError("%v", err)
	}
	for _, reference := range rule.References {
		if reference.Kind != expr.InputTag && reference.Kind != expr.InputSegment {
			continue
		}
		if _, err := snapshot.getBuild(reference.Ref); err != nil {
			return nil, newBadRequestError("%s: %v", reference.Location, err)
		}
	}
	return rule, nil
}

// findBacktestRule returns the rule in request.Manifest, or the one in config that has request.Name.
func findBacktestRule(
	ctx context.Context, request wire.BacktestRequest, config *configstore.Config,
) (configstore.Entry[v1alpha1.CEPRuleSpec], error) {
	var none configstore.Entry[v1alpha1.CEPRuleSpec]
	if (request.Name == "") == (request.Manifest == "") {
		return none, newBadRequestError("give exactly one of name and manifest")
	}
	if request.Name != "" {
		for _, entry := range config.Rules {
			if entry.Name == request.Name {
				return entry, nil
			}
		}
		return none, newUnknownNameError("rule", request.Name, configstore.ListEntryNames(config.Rules))
	}
	// The path "-" makes ReadConfig read the reader instead of a file.
	parsed, err := validation.ReadConfig(ctx, "-", strings.NewReader(request.Manifest))
	if err != nil {
		return none, newBadRequestError("%v", err)
	}
	if len(parsed.Rules) != 1 {
		return none, newBadRequestError("the manifest has %d CEPRules, and must have one", len(parsed.Rules))
	}
	return parsed.Rules[0], nil
}

// parseBacktestRange returns the inclusive start and the exclusive end of request's range. The end is at most now,
// which must be in the Project's time zone. Without request.From and request.To, the range is request.Last, which
// defaults to 30 days.
func parseBacktestRange(request wire.BacktestRequest, now time.Time) (from, to time.Time, err error) {
	zone := now.Location()
	if request.From == "" && request.To == "" {
		lookBack, err := timespan.Parse(string(cmp.Or(request.Last, "30d")))
		if err != nil {
			return from, to, newBadRequestError("%v", err)
		}
		return lookBack.LookbackStart(now, zone), now, nil
	}
	firstDay, fromErr := time.Parse(time.DateOnly, string(request.From))
	lastDay, toErr := time.Parse(time.DateOnly, cmp.Or(string(request.To), now.Format(time.DateOnly)))
	if fromErr != nil || toErr != nil || request.Last != "" || lastDay.Before(firstDay) || firstDay.Year() < 1970 {
		return from, to, newBadRequestError(
			"give either last, or from and optionally to; from and to are dates such as 2026-12-31, in that order")
	}
	from = timespan.StartOfDay(firstDay.Year(), firstDay.Month(), firstDay.Day(), zone)
	to = timespan.StartOfDay(lastDay.Year(), lastDay.Month(), lastDay.Day()+1, zone)
	return from, timespan.Earlier(to, now), nil
}
