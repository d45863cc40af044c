import type { ComponentChildren } from "preact";
import { toCSSPercent } from "./format";

/** A column of a Table. `cell` renders its content for one row. */
export interface Column<Row> {
  title: string;
  cell: (row: Row, index: number) => ComponentChildren;
  /** The CSS class: "numeric" is right-aligned, "wide" takes the remaining width, and "heat" is a heat map column. */
  kind?: "numeric" | "wide" | "heat";
}

/** A table with a header and one row for each element of `rows`. It scrolls if it is too wide. */
export function Table<Row>({ rows, columns }: { rows: Row[]; columns: Column<Row>[] }) {
  return (
    <div class="scroll">
      <table>
        <thead>
          <tr>
            {columns.map(({ title, kind }, columnIndex) => (
              <th key={columnIndex} scope="col" class={kind}>
                {title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={index}>
              {columns.map(({ cell, kind }, columnIndex) => (
                <td key={columnIndex} class={kind}>
                  {cell(row, index)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Shows `children` over a horizontal bar whose width is `value / total`. */
export function SizeBar({ value, total, children }: { value: number; total: number; children: ComponentChildren }) {
  return (
    <span class="bar" style={{ "--size": toCSSPercent(value, total) }}>
      {children}
    </span>
  );
}

/** The color sample beside the name of a series. */
export const Swatch = ({ color }: { color: string }) => <span class="swatch" style={{ background: color }} />;
