import { Legend } from "../ui/chart";
import {
  formatCount,
  formatDuration,
  formatOptionalPercent,
  formatPeopleCount,
  getSeriesColor,
  toCSSPercent,
} from "../ui/format";
import { Card } from "../ui/layout";
import { type Column, Swatch, Table } from "../ui/table";
import { HeadlineCard, NoEvents, type ResultProps } from "./builder";
import { DrillDownButton } from "./drill-down";
import { type Group, getGroupConversion, getGroupName, type InsightResult, type StepResult, toGroupKey } from "./spec";

/** The funnel of one breakdown group: the people who share a value of the breakdown expression. */
type GroupSteps = Group & { steps: StepResult[] };

/** Returns how many people reached the first step. */
const getEnteredCount = (steps: StepResult[]) => steps[0]?.people ?? 0;

/**
 * Returns how many people could have reached the step at `index`: those who reached the last required step before it.
 */
const getEligibleCount = (steps: StepResult[], index: number) =>
  steps.slice(0, index).findLast((step) => !step.optional)?.people ?? getEnteredCount(steps);

/** Renders a funnel's chart, its table of steps and, with a breakdown, its table of groups. */
export function FunnelResult({ result }: ResultProps) {
  const { steps = [], groups = [] } = result;
  return (
    <>
      <HeadlineCard result={result}>
        {getEnteredCount(steps) === 0 ? <NoEvents result={result} /> : <FunnelChart result={result} />}
        {groups.length > 0 && <Legend names={groups.map((group) => getGroupName(group, ""))} />}
      </HeadlineCard>
      <Card>
        <StepTable result={result} />
      </Card>
      {groups.length > 0 && (
        <Card title="Breakdown">
          <Table rows={groups} columns={listGroupColumns(result)} />
        </Card>
      )}
    </>
  );
}

/** A column for each step, with a bar for each breakdown group, or one for everyone. */
function FunnelChart({ result }: { result: InsightResult }) {
  const { steps = [], percentages, rounded } = result;
  const groups = result.groups?.length ? result.groups : [{ steps }];
  return (
    <ol class="funnel">
      {steps.map((step, index) => (
        <li key={index}>
          <span class="muted">
            {index + 1}. {step.name} {step.optional && "(optional)"}
          </span>
          <p>
            <strong class="conversion">{formatOptionalPercent(percentages?.steps?.[index]?.ofFirst)}</strong>{" "}
            <span class="muted">{formatPeopleCount(step.people, rounded)}</span>
          </p>
          <div>
            {groups.map((group, groupIndex) => (
              <FunnelBar
                key={groupIndex}
                group={group}
                index={index}
                color={getSeriesColor(groupIndex)}
                rounded={rounded}
              />
            ))}
          </div>
        </li>
      ))}
    </ol>
  );
}

interface FunnelBarProps {
  group: GroupSteps;
  index: number;
  color: string;
  rounded: boolean;
}

/** The bar of `group` at the step at `index`: the people who reached it, below those who dropped out. */
function FunnelBar({ group, index, color, rounded }: FunnelBarProps) {
  const { name, people: reached = 0 } = group.steps[index] ?? {};
  const enteredCount = getEnteredCount(group.steps);
  const dropped = getEligibleCount(group.steps, index) - reached;
  const cell = { group: toGroupKey(group), step: index + 1 };
  const groupName = getGroupName(group, "Everyone");
  return (
    <div class="funnel-bar" style={{ "--series-color": color }}>
      {dropped > 0 && (
        <DrillDownButton
          class="dropped"
          style={{ height: toCSSPercent(dropped, enteredCount) }}
          title={`${groupName}: ${formatPeopleCount(dropped)} did not get to ${name}`}
          cell={{ ...cell, dropped: true }}
        />
      )}
      <DrillDownButton
        class="reached"
        style={{ height: toCSSPercent(reached, enteredCount) }}
        title={`${groupName}: ${formatPeopleCount(reached, rounded)} got to ${name}`}
        cell={cell}
      />
    </div>
  );
}

/** A row for each step, with its counts and times to convert. */
function StepTable({ result }: { result: InsightResult }) {
  const { steps = [], percentages, rounded } = result;
  const createTimeColumn = (title: string, key: "medianMs" | "averageMs"): Column<StepResult> => ({
    title,
    kind: "numeric",
    cell: ({ timeToConvert }) => timeToConvert && formatDuration(timeToConvert[key]),
  });
  const columns: Column<StepResult>[] = [
    { title: "Step", kind: "wide", cell: (step) => step.name },
    {
      title: "People",
      kind: "numeric",
      cell: (step, index) => (
        <DrillDownButton title={`Got to ${step.name}`} cell={{ step: index + 1 }}>
          {formatCount(step.people, rounded)}
        </DrillDownButton>
      ),
    },
    {
      title: "Converted",
      kind: "numeric",
      cell: (_, index) => index > 0 && formatOptionalPercent(percentages?.steps?.[index]?.ofPrevious),
    },
    {
      title: "Dropped",
      kind: "numeric",
      cell: (step, index) =>
        index > 0 && (
          <DrillDownButton title={`Did not get to ${step.name}`} cell={{ step: index + 1, dropped: true }}>
            {formatCount(getEligibleCount(steps, index) - step.people, rounded)}
          </DrillDownButton>
        ),
    },
    createTimeColumn("Median time", "medianMs"),
    createTimeColumn("Average time", "averageMs"),
  ];
  return <Table rows={steps} columns={columns} />;
}

/** Returns the columns of the table of groups: the count at each step, and the rate at the step of the headline. */
function listGroupColumns(result: InsightResult): Column<GroupSteps>[] {
  const { steps = [], rounded } = result;
  const conversion = getGroupConversion(result);
  return [
    {
      title: "Value",
      kind: "wide",
      cell: (group, index) => (
        <>
          <Swatch color={getSeriesColor(index)} /> {getGroupName(group, "")}
        </>
      ),
    },
    ...steps.map(
      ({ name }, index): Column<GroupSteps> => ({
        title: name,
        kind: "numeric",
        cell: (group) => (
          <DrillDownButton
            title={`${getGroupName(group, "")}: got to ${name}`}
            cell={{ group: toGroupKey(group), step: index + 1 }}
          >
            {formatCount(group.steps[index]?.people, rounded)}
          </DrillDownButton>
        ),
      }),
    ),
    { title: conversion.title, kind: "numeric", cell: (_, index) => formatOptionalPercent(conversion.percents[index]) },
  ];
}
