import { type Binding, bindField, createBinding } from "../ui/binding";
import { ExpressionInput } from "../ui/completions";
import { bindNumberAsString, Input, Select, Tabs, toOptions } from "../ui/controls";
import { formatNumber, formatOptionalPercent, getSeriesColor } from "../ui/format";
import { Card } from "../ui/layout";
import { type Column, SizeBar, Table } from "../ui/table";
import { HeadlineCard, InsightBuilder, NoEvents, type ResultProps } from "./builder";
import { DrillDownButton } from "./drill-down";
import { Section, SelectionFields } from "./fields";
import { type FlowNode, getNodeBottom, layOutFlow } from "./flow-layout";
import type { Path, PathsSpec } from "./spec";

/** The page that builds a paths query: the most common sequences of events after or before an event. */
export const PathsBuilder = () => (
  <InsightBuilder
    kind="paths"
    description="What people do after an event, or before it."
    defaults={{ after: {} }}
    Form={PathsForm}
    Result={PathsResult}
  />
);

/** The form that edits a paths query's origin event, direction and steps. `kindSpec` binds `spec.paths`. */
function PathsForm({ kindSpec }: { kindSpec: Binding<PathsSpec | undefined> }) {
  const { after, before, ...rest } = kindSpec.value ?? {};
  const direction = createBinding<"after" | "before">(before ? "before" : "after", (newDirection) =>
    kindSpec.set({ [newDirection]: before ?? after, ...rest }),
  );
  return (
    <>
      <Section title="Event">
        <Tabs label="Direction" binding={direction} options={{ after: "What follows", before: "What comes before" }} />
        <SelectionFields label="Event" selection={bindField(kindSpec, direction.value)} />
      </Section>
      <Section title="Steps">
        <div class="pair">
          <Select
            label="How many"
            binding={bindNumberAsString(bindField(kindSpec, "steps"), 3)}
            options={toOptions([1, 2, 3, 4, 5, 6, 7, 8])}
          />
          <Input label="Within" placeholder="30m" binding={bindField(kindSpec, "within")} />
        </div>
        <ExpressionInput label="Name each by" placeholder="event" scope="event" binding={bindField(kindSpec, "by")} />
        <ExpressionInput
          label="Only where"
          placeholder="Every event is a step"
          scope="event"
          binding={bindField(kindSpec, "where")}
        />
      </Section>
    </>
  );
}

/**
 * Renders the paths as a diagram and as a table. A path is a sequence of events, with the number of people who followed
 * it.
 */
function PathsResult({ result, spec }: ResultProps) {
  const { after, before } = spec.paths ?? {};
  const { paths = [] } = result;
  const origin = (before ?? after)?.event ?? "Any event";
  const formatPath = ({ steps }: Path) => [origin, ...steps].join(before ? " ← " : " → ");
  const percentsByPath = new Map(paths.map((path, index) => [formatPath(path), result.percentages?.paths?.[index]]));
  const formatShare = (path: Path) => formatOptionalPercent(percentsByPath.get(formatPath(path)));
  const nodes = layOutFlow(paths);
  const totalPeople = nodes[0]?.people ?? 0;
  const columns: Column<Path>[] = [
    {
      title: "Path",
      kind: "wide",
      cell: (path) => (
        <SizeBar value={path.people} total={totalPeople}>
          {formatPath(path)}
        </SizeBar>
      ),
    },
    {
      title: "People",
      kind: "numeric",
      cell: (path) => (
        <DrillDownButton title={formatPath(path)} cell={{ path: path.steps }}>
          {formatNumber(path.people)}
        </DrillDownButton>
      ),
    },
    { title: "Share", kind: "numeric", cell: formatShare },
  ];
  return (
    <>
      <HeadlineCard result={result}>
        {totalPeople === 0 ? (
          <NoEvents result={result} />
        ) : (
          <FlowDiagram nodes={nodes} origin={origin} formatPath={formatPath} formatShare={formatShare} />
        )}
      </HeadlineCard>
      {totalPeople > 0 && (
        <Card>
          <Table rows={paths} columns={columns} />
        </Card>
      )}
    </>
  );
}

/**
 * Returns the SVG path of the link from a node's parent to the node. A column is one unit wide, and the SVG is
 * stretched to fit.
 */
function buildLinkPath({ steps, sourceTop = 0, top, height }: FlowNode): string {
  const left = steps.length - 1;
  const middle = steps.length - 0.5;
  const right = steps.length;
  const thickness = Math.max(1, height);
  const bottom = top + thickness;
  const sourceBottom = sourceTop + thickness;
  const upperEdge = `M${left} ${sourceTop}C${middle} ${sourceTop} ${middle} ${top} ${right} ${top}`;
  const lowerEdge = `C${middle} ${bottom} ${middle} ${sourceBottom} ${left} ${sourceBottom}`;
  return `${upperEdge}v${thickness}${lowerEdge}z`;
}

/** A Sankey diagram of `nodes`. `origin` is the label of the root. */
function FlowDiagram({
  nodes,
  origin,
  formatPath,
  formatShare,
}: {
  nodes: FlowNode[];
  origin: string;
  formatPath: (path: Path) => string;
  formatShare: (path: Path) => string;
}) {
  const getNodeName = ({ steps }: FlowNode) => steps.at(-1) ?? origin;
  const names = [...new Set(nodes.map(getNodeName))];
  const getNodeColor = (node: FlowNode) => getSeriesColor(names.indexOf(getNodeName(node)));
  const columnCount = 1 + Math.max(...nodes.map(({ steps }) => steps.length));
  const height = Math.max(...nodes.map(getNodeBottom));
  return (
    <div class="scroll">
      <div class="flow" style={{ "--columns": `${columnCount}`, height: `${height}px` }}>
        <svg viewBox={`0 0 ${columnCount} ${height}`} preserveAspectRatio="none" aria-hidden="true">
          {nodes.slice(1).map((node, index) => (
            <path key={index} d={buildLinkPath(node)} fill={getNodeColor(node)} />
          ))}
        </svg>
        {nodes.map((node, index) => (
          <DrillDownButton
            key={index}
            class="node"
            style={{
              "--column": `${node.steps.length}`,
              "--series-color": getNodeColor(node),
              "--size": `${node.height}px`,
              top: `${node.top}px`,
            }}
            title={formatPath(node)}
            cell={{ path: node.steps }}
          >
            <strong>{getNodeName(node)}</strong>
            <span class="muted">
              {formatNumber(node.people)} · {formatShare(node)}
            </span>
          </DrillDownButton>
        ))}
      </div>
    </div>
  );
}
