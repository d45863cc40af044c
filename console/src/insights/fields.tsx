import type { ComponentChildren } from "preact";
import { type Binding, bindField, createBinding } from "../ui/binding";
import { EventNameInput, ExpressionInput } from "../ui/completions";
import { Input, Select } from "../ui/controls";
import type { Range, Selection } from "./spec";

/** A titled group of fields in a builder's form. */
export function Section({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <section>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** The inputs for a selection, which chooses events by a name and a `where` condition. */
export function SelectionFields({ label, selection }: { label: string; selection: Binding<Selection | undefined> }) {
  return (
    <>
      <EventNameInput hideLabel label={label} binding={bindField(selection, "event")} />
      <ExpressionInput
        hideLabel
        label={`${label} where`}
        placeholder="where…"
        scope="event"
        event={selection.value?.event}
        binding={bindField(selection, "where")}
      />
    </>
  );
}

/** The input for the expression that splits a result into groups. `event` narrows its suggestions. */
export function BreakdownField({ binding, event }: { binding: Binding<string | undefined>; event?: string }) {
  return (
    <ExpressionInput
      label="Break down by"
      placeholder="A property, tag or segment"
      scope="either"
      event={event}
      binding={binding}
    />
  );
}

/** The inputs for a time range: either a look-back window, or two dates. */
export function RangeFields({ range }: { range: Binding<Range> }) {
  const monthAgo = new Date(Date.now() - 30 * 86_400_000).toISOString().slice(0, 10);
  const isAbsolute = range.value.last === undefined;
  const kind = createBinding<string | undefined>(
    isAbsolute ? "dates" : "last",
    (kind) => range.set(kind === "dates" ? { from: monthAgo } : { last: "30d" }),
    range.path,
  );
  // An empty `last` must stay in the spec, or the form would switch to a range of dates.
  const last = { ...bindField(range, "last"), set: (last?: string) => range.set({ last }) };
  return (
    <>
      <div class="pair">
        <Select label="Range" binding={kind} options={{ last: "The last", dates: "Between dates" }} />
        {!isAbsolute && <Input label="Length" placeholder="30d" binding={last} />}
      </div>
      {isAbsolute && (
        <div class="pair">
          <Input label="From" type="date" binding={bindField(range, "from")} />
          <Input label="To" type="date" binding={bindField(range, "to")} />
        </div>
      )}
    </>
  );
}
