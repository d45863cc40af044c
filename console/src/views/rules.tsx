import { useRules } from "../api/lists";
import type { Rule } from "../api/types";
import { buildLink } from "../app/router";
import { formatDateTime, formatNumber } from "../ui/format";
import { Badge, Card, Page, Stat } from "../ui/layout";
import { EmptyState, QueryResult, RoundingNote, Warnings } from "../ui/states";

/** Shows each CEPRule (a pattern over one person's events) with its match counts. */
export function RulesPage() {
  return (
    <Page title="Rules" description="Patterns in a person's events, and what each match sets off.">
      <QueryResult query={useRules()}>
        {(rules) =>
          rules.length > 0 ? (
            rules.map((rule) => <RuleCard key={rule.name} {...rule} />)
          ) : (
            <EmptyState title="No CEPRule has been applied" />
          )
        }
      </QueryResult>
      <RoundingNote />
    </Page>
  );
}

/** The label of a step, for each value of its `follows` field. */
const labelByFollows: Record<string, string> = {
  FollowedBy: "Then",
  FollowedByAny: "Then any",
  Next: "Directly",
  NotNext: "Not directly",
  NotFollowedBy: "Then no",
};

/**
 * A rule's counts, and its steps, audience and outputs in order. A rule's audience is the condition that a person must
 * satisfy for a match to fire. A match that fires runs the outputs.
 */
function RuleCard({ name, spec, running, matches, fired, lastMatchAt, warnings }: Rule) {
  return (
    <Card
      title={name}
      description={`Runs on the ${spec.runOn === "Device" ? "device" : "server"}, and matches within ${spec.within}.`}
      actions={<Badge tone={running ? "good" : "warn"}>{running ? "Running" : "Not running"}</Badge>}
    >
      <div class="stats">
        <Stat label="Matches" value={formatNumber(matches)} />
        <Stat label="Fired" value={formatNumber(fired)} />
        {lastMatchAt && <Stat label="Last match" value={formatDateTime(lastMatchAt)} />}
      </div>
      <Warnings warnings={warnings} />
      {spec.dsl && <pre>{spec.dsl.trim()}</pre>}
      <ol class="pattern">
        {spec.steps?.map(({ name, follows = "FollowedBy", event, where, repeat }, index) => (
          <li key={name} class={follows.startsWith("Not") ? "absent" : undefined}>
            <small>{index === 0 ? "When" : labelByFollows[follows]}</small>
            <strong>{event ?? "Any event"}</strong>
            {repeat && <small>{`${repeat.min ?? 1} ${repeat.max ? `to ${repeat.max}` : "or more"} times`}</small>}
            {where && <code>{where}</code>}
          </li>
        ))}
        {spec.audience && (
          <li>
            <small>For people with</small>
            <code>{spec.audience}</code>
          </li>
        )}
        {spec.outputs?.map(({ destination, event, handler }, index) => (
          <li key={index} class="output">
            <small>{destination ? "Send to" : event ? "Record" : "Call"}</small>
            <strong>
              {destination ? (
                <a href={buildLink("deliveries", destination, { cause: name })}>{destination}</a>
              ) : (
                (event ?? handler)
              )}
            </strong>
          </li>
        ))}
      </ol>
    </Card>
  );
}
