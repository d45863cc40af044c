// Lays out a tree of paths as a Sankey diagram: a column for each step, and a link from each node to its parent.
// Lengths are in pixels.
import type { Path } from "./spec";

/** A path, with the position of its box in the diagram. */
export interface FlowNode extends Path {
  top: number;
  height: number;
  /** The top of the node's link at its parent. */
  sourceTop?: number;
}

const rootHeight = 340;
const labelHeight = 40;
const nodeGap = 10;
const maxNodesPerColumn = 9;

/** Returns whether `path` is `parent` followed by one more step. */
const isChildPath = (path: Path, parent: Path) =>
  path.steps.length === parent.steps.length + 1 && parent.steps.every((step, index) => path.steps[index] === step);

/** Returns the bottom of a node's box or of its label, whichever is lower. */
export const getNodeBottom = (node: FlowNode) => node.top + Math.max(node.height, labelHeight);

/**
 * Positions the most common `paths` of each length, in the order of their parents so that no links cross. The root is
 * first.
 */
export function layOutFlow(paths: Path[]): FlowNode[] {
  const root = paths.find(({ steps }) => steps.length === 0);
  if (!root?.people) return [];
  const nodes: FlowNode[] = [];
  let column: FlowNode[] = [{ ...root, top: 0, height: rootHeight }];
  while (column.length > 0) {
    nodes.push(...column);
    const parents = column;
    const children = paths
      .filter((path) => parents.some((parent) => isChildPath(path, parent)))
      .sort((a, b) => b.people - a.people)
      .slice(0, maxNodesPerColumn);
    column = [];
    let top = 0;
    for (const parent of parents) {
      let sourceTop = parent.top;
      for (const path of children.filter((path) => isChildPath(path, parent))) {
        const node = {
          ...path,
          sourceTop,
          top: Math.max(top, parent.top),
          height: (rootHeight * path.people) / root.people,
        };
        column.push(node);
        sourceTop += node.height;
        top = getNodeBottom(node) + nodeGap;
      }
    }
  }
  return nodes;
}
