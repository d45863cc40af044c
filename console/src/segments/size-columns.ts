import type { Segment } from "../api/types";
import { formatLabel, formatNumber } from "../ui/format";
import type { Column } from "../ui/table";

/**
 * The table columns for a segment's member count, and for how many people entered and exited at a build. A build is one
 * computation of its members.
 */
export const sizeColumns = (["members", "entered", "exited"] as const).map(
  (key): Column<Pick<Segment, "members" | "entered" | "exited">> => ({
    title: formatLabel(key),
    kind: "numeric",
    cell: (size) => formatNumber(size[key]),
  }),
);
