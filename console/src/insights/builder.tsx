import type { ComponentChildren, FunctionComponent } from "preact";
import { useQuery } from "../api/query";
import { bindJSONParam, bindParam } from "../app/router";
import { type Binding, bindField } from "../ui/binding";
import { CompletionsProvider, ExpressionInput } from "../ui/completions";
import { Checkbox, ValidationErrorContext } from "../ui/controls";
import { formatDate, formatHeadline, formatLabel } from "../ui/format";
import { Card, Page } from "../ui/layout";
import { CopyAsYAML } from "../ui/manifest-dialog";
import { EmptyState, QueryResult, RoundingNote, Warnings } from "../ui/states";
import { DrillDownDialog } from "./drill-down";
import { RangeFields, Section } from "./fields";
import type { InsightKind, InsightResult, InsightSpec } from "./spec";

/** The props of the component that renders the `result` of the query `spec`. */
export interface ResultProps {
  result: InsightResult;
  spec: InsightSpec;
}

/** The parts of an `InsightBuilder` that differ between trends, funnels, retention and paths. */
interface InsightBuilderProps<K extends InsightKind> {
  kind: K;
  description: string;
  /** The initial value of `spec[kind]`. */
  defaults: InsightSpec[K];
  /** Returns a prompt for the input that is needed before the query can run, or false if none is. */
  getMissingInput?: (kindSpec: InsightSpec[K]) => string | false;
  /** Edits `spec[kind]`. */
  Form: FunctionComponent<{ kindSpec: Binding<InsightSpec[K]> }>;
  Result: FunctionComponent<ResultProps>;
}

/**
 * The page that the trend, funnel, retention and paths builders share. It keeps the spec in the URL, renders `Form` to
 * edit it, runs the query on each change, and renders `Result`.
 */
export function InsightBuilder<K extends InsightKind>({
  kind,
  description,
  defaults,
  getMissingInput,
  Form,
  Result,
}: InsightBuilderProps<K>) {
  const spec = bindJSONParam<InsightSpec>("spec", { range: { last: "30d" }, [kind]: defaults });
  const kindSpec = bindField(spec, kind);
  const missingInput = getMissingInput?.(kindSpec.value);
  const query = useQuery<InsightResult>(missingInput ? undefined : "v1/query", { body: spec.value });
  const isValid = !!query.data && !query.loading && !query.error;
  return (
    <Page
      title={bindParam("name").value || formatLabel(kind)}
      description={description}
      actions={<CopyAsYAML kind="Insight" name={`new-${kind}`} spec={spec.value} isValid={isValid} />}
    >
      <div class="builder">
        <FormPanel errorMessage={query.error?.message}>
          <Form kindSpec={kindSpec} />
          <Section title="Who and when">
            <RangeFields range={bindField(spec, "range")} />
            <ExpressionInput
              label="Audience"
              scope="person"
              placeholder="Everyone"
              binding={bindField(spec, "audience")}
            />
            <Checkbox label="Suspend its daily refresh" binding={bindField(spec, "suspend")} />
          </Section>
        </FormPanel>
        <div class="stack">
          <RoundingNote />
          {missingInput && (
            <Card>
              <EmptyState title={missingInput}>The answer appears as you build.</EmptyState>
            </Card>
          )}
          <Warnings warnings={query.data?.warnings} />
          <QueryResult query={query}>{(result) => <Result result={result} spec={spec.value} />}</QueryResult>
        </div>
      </div>
      <DrillDownDialog spec={spec.value} />
    </Page>
  );
}

/** Wraps a builder's form, provides its completions, and marks the fields that `errorMessage` names as invalid. */
export function FormPanel({ errorMessage = "", children }: { errorMessage?: string; children: ComponentChildren }) {
  return (
    <CompletionsProvider>
      <ValidationErrorContext.Provider value={errorMessage}>
        <div class="card panel">{children}</div>
      </ValidationErrorContext.Provider>
    </CompletionsProvider>
  );
}

/**
 * The first card of a result, titled with its headline and date range. The headline is the API's one-line summary of
 * the result.
 */
export function HeadlineCard({
  result,
  actions,
  children,
}: {
  result: InsightResult;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  // The range excludes `until`, so its last day is that of the millisecond before.
  const lastInstant = new Date(Date.parse(result.until) - 1).toISOString();
  return (
    <Card
      title={formatHeadline(result.headline)}
      description={`${formatDate(result.from)} to ${formatDate(lastInstant)}`}
      actions={actions}
    >
      {children}
    </Card>
  );
}

/** The placeholder for a result whose counts are all 0. If they are rounded, that means under 10. */
export const NoEvents = ({ result }: { result: InsightResult }) => (
  <EmptyState title={result.rounded ? "Under 10 fit" : "No events fit"}>
    Try a longer range, or fewer conditions.
  </EmptyState>
);
