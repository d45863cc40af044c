import type { ComponentChildren, CSSProperties } from "preact";
import { apiPath } from "../api/client";
import { useCanReadPeople } from "../app/caller";
import { bindJSONParam } from "../app/router";
import { Dialog } from "../ui/dialog";
import { MemberList, memberRequestLimit } from "../ui/member-list";
import type { Cell, InsightSpec } from "./spec";

/** Identifies the number in an insight's result whose people are listed. It is JSON in the URL parameter `people`. */
interface DrillDown {
  title: string;
  cell: Cell;
}

const bindDrillDown = () => bindJSONParam<DrillDown | undefined>("people", undefined);

/** Opens the DrillDownDialog, by setting its URL parameter. */
export const openDrillDown = (drillDown: DrillDown) => bindDrillDown().set(drillDown);

interface DrillDownButtonProps extends DrillDown {
  class?: string;
  style?: CSSProperties;
  children?: ComponentChildren;
}

/**
 * A number or a bar that opens the list of the people whom it counts. It is disabled for a user who may not read
 * people.
 */
export function DrillDownButton({ title, cell, class: className = "drill-down", ...rest }: DrillDownButtonProps) {
  return (
    <button
      type="button"
      class={className}
      title={title}
      disabled={!useCanReadPeople()}
      onClick={() => openDrillDown({ title, cell })}
      {...rest}
    />
  );
}

/**
 * Lists the people in the cell of the query `spec` that the URL selects, if it selects one. A cell is one number of the
 * query's result.
 */
export function DrillDownDialog({ spec }: { spec: InsightSpec }) {
  const { value: drillDown, set } = bindDrillDown();
  if (!drillDown) return null;
  return (
    <Dialog title={drillDown.title} kind="drawer" onClose={() => set(undefined)}>
      <MemberList path={apiPath`v1/query/people?limit=${memberRequestLimit}`} body={{ spec, cell: drillDown.cell }} />
    </Dialog>
  );
}
