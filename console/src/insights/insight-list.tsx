import { useInsights } from "../api/lists";
import { formatDateTime, formatHeadline, formatLabel, toCSSPercent } from "../ui/format";
import { Badge, Card, Page } from "../ui/layout";
import { EmptyState, QueryResult, Warnings } from "../ui/states";
import { buildInsightLink, getInsightKind, type Insight } from "./spec";

/** The page that lists the applied Insights, which are saved trend, funnel, retention and paths queries. */
export const InsightsPage = () => (
  <Page
    title="Insights"
    description="The questions that are kept in Git, and refreshed every day. Each opens in its builder."
  >
    <InsightTiles />
  </Page>
);

/** Shows a tile for each applied Insight, which links to its builder. */
export function InsightTiles() {
  return (
    <QueryResult query={useInsights()}>
      {(insights) =>
        insights.length === 0 ? (
          <Card>
            <EmptyState title="No Insight has been applied">
              Build a trend or a funnel, copy it as YAML, and commit it.
            </EmptyState>
          </Card>
        ) : (
          <div class="tiles">
            {insights.map((insight) => (
              <a key={insight.name} class="card tile" href={buildInsightLink(insight)}>
                <span class="heading">
                  <strong>{insight.name}</strong>
                  <Badge tone="accent">{formatLabel(getInsightKind(insight.spec))}</Badge>
                </span>
                <span class="headline">{formatHeadline(insight.headline ?? "Not built yet")}</span>
                <Warnings warnings={insight.warnings} />
                <Sparkline {...insight} />
                {insight.builtAt && <small class="muted">Built {formatDateTime(insight.builtAt)}</small>}
              </a>
            ))}
          </div>
        )
      }
    </QueryResult>
  );
}

const maxBars = 31;

/** A small bar chart of an Insight's first series, first cohort, funnel steps or most common paths. */
function Sparkline({ series, steps, cohorts, paths }: Insight) {
  const values =
    series?.[0]?.points?.slice(-maxBars).map(({ value = 0 }) => Number(value)) ??
    (cohorts?.[0]?.people ?? (steps ?? paths ?? []).map(({ people }) => people)).slice(0, maxBars);
  return (
    <span class="sparkline">
      {values.map((value, index) => (
        <span key={index} style={{ height: toCSSPercent(value, Math.max(...values)) }} />
      ))}
    </span>
  );
}
