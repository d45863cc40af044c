import { X } from "lucide-preact";
import { useQuery } from "../api/query";
import type { Preview } from "../api/types";
import { bindJSONParam, bindParam, buildLink } from "../app/router";
import { FormPanel } from "../insights/builder";
import { Section } from "../insights/fields";
import { Autocomplete } from "../ui/autocomplete";
import { appendItem, bindField, bindItems, type ItemBinding } from "../ui/binding";
import { ExpressionInput, useCompletions } from "../ui/completions";
import { AddButton, IconButton, Input, Select, toOptions } from "../ui/controls";
import { formatCount, formatPeopleCount, formatPercent, toCSSPercent } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { CopyAsYAML } from "../ui/manifest-dialog";
import { EmptyState, QueryResult, RoundingNote, Warnings } from "../ui/states";
import { buildMatchExpression, type Condition, needsValue, operatorsByKind, type SegmentDraft } from "./conditions";

/** Returns the href of the segment builder, with `draft` as its form's state. */
export const buildDraftLink = (draft: SegmentDraft) =>
  buildLink("new-segment", undefined, { draft: JSON.stringify(draft) });

/** The page that builds a Segment from conditions, and previews its size on each change. */
export function SegmentBuilder() {
  const draft = bindJSONParam<SegmentDraft>("draft", { conditions: [{ last: "30d" }] });
  const { asOf, refresh } = draft.value;
  const match = buildMatchExpression(draft.value);
  const query = useQuery<Preview>(match ? "v1/preview" : undefined, { body: { match, asOf } });
  const conditions = bindField(draft, "conditions");
  const isValid = !!query.data && !query.loading && !query.error;
  // A segment with asOf is evaluated at a fixed date, so it cannot have a refresh mode.
  const spec = { match, asOf, refresh: asOf ? undefined : refresh };
  return (
    <Page
      title={bindParam("name").value || "New segment"}
      description="Say who belongs, and they are counted as you type."
      actions={<CopyAsYAML kind="Segment" name="new-segment" spec={spec} isValid={isValid} />}
    >
      <div class="builder even">
        <FormPanel errorMessage={query.error?.message}>
          <Section title="Conditions">
            <Select
              hideLabel
              label="People who meet"
              binding={bindField(draft, "join")}
              options={{ all: "People who meet all of these", any: "People who meet any of these" }}
            />
            {bindItems(conditions).map((condition) => (
              <ConditionFields key={condition.index} condition={condition} />
            ))}
            <AddButton label="Add a condition" onClick={() => appendItem(conditions, { about: "tag" })} />
          </Section>
          <Section title="Clock">
            <div class="pair">
              <Input label="As of" type="date" binding={bindField(draft, "asOf")} />
              {!asOf && (
                <Select label="Refresh" binding={bindField(draft, "refresh")} options={toOptions(["Daily", "Live"])} />
              )}
            </div>
          </Section>
        </FormPanel>
        <Card>
          {!match && <EmptyState title="Fill in a condition">The count appears as you type.</EmptyState>}
          <QueryResult query={query}>{(preview) => <MemberCount {...preview} />}</QueryResult>
          <Warnings warnings={query.data?.warnings} />
          {match && <pre>{match}</pre>}
          <RoundingNote />
        </Card>
      </div>
    </Page>
  );
}

/** Shows the previewed number of members, and their percentage of all people unless the counts are rounded. */
function MemberCount({ members, everyone, rounded }: Preview) {
  return (
    <div class="count">
      <div class="ring" style={{ "--size": toCSSPercent(members, everyone) }}>
        {!rounded && formatPercent(members, everyone)}
      </div>
      <output>
        <strong>{formatCount(members, rounded)}</strong>{" "}
        <span class="muted">of {formatPeopleCount(everyone, rounded)}</span>
      </output>
    </div>
  );
}

const conditionKinds = { event: "Event", tag: "Tag", trait: "Trait", segment: "Segment", expression: "Expression" };

/** The inputs of one condition, which depend on its kind. */
function ConditionFields({ condition }: { condition: ItemBinding<Condition> }) {
  const { events, traits, tags, segments } = useCompletions();
  const { about = "event", subject } = condition.value;
  const label = `Condition ${condition.index + 1}`;
  const kind = { ...bindField(condition, "about"), set: (about: Condition["about"]) => condition.set({ about }) };
  const namesByKind = {
    event: events,
    trait: traits,
    tag: tags.map(({ name }) => name),
    segment: segments.map(({ name }) => name),
  };
  const topValues = (about === "tag" && tags.find(({ name }) => name === subject)?.topValues) || [];
  return (
    <div class="item">
      <span class="ordinal">{condition.index + 1}</span>
      <div class="clause">
        <Select hideLabel label={`${label} kind`} binding={kind} options={conditionKinds} />
        {about === "expression" ? (
          <ExpressionInput
            hideLabel
            label={label}
            placeholder="tag('tier') == 'high'"
            scope="person"
            binding={bindField(condition, "subject")}
          />
        ) : (
          <>
            <Autocomplete
              hideLabel
              label={label}
              placeholder="Name"
              options={namesByKind[about]}
              binding={bindField(condition, "subject")}
            />
            <Select
              hideLabel
              label={`${label} test`}
              binding={bindField(condition, "test")}
              options={operatorsByKind[about]}
            />
          </>
        )}
        {needsValue(condition.value) && (
          <Autocomplete
            hideLabel
            label={`${label} value`}
            placeholder={about === "event" ? "Times" : "Value"}
            options={topValues.map(({ value }) => value)}
            binding={bindField(condition, "value")}
          />
        )}
        {about === "event" && (
          <div class="event-filter">
            <Input label="In the last" placeholder="All time" binding={bindField(condition, "last")} />
            <ExpressionInput
              label="Where"
              placeholder="Any"
              scope="event"
              event={subject}
              binding={bindField(condition, "where")}
            />
          </div>
        )}
      </div>
      <div class="tools">
        <IconButton Icon={X} label={`Remove ${label}`} onClick={condition.remove} />
      </div>
    </div>
  );
}
