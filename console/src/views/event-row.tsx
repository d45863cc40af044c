import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { StoredEvent } from "../api/types";
import { formatLabel } from "../ui/format";
import { KeyValueList } from "../ui/layout";

/** Returns an event's name or, if it has none, its type and page. */
export const getEventTitle = ({ event, type = "", page }: Partial<StoredEvent>) =>
  event || [formatLabel(type), page].filter(Boolean).join(" ") || "(no name)";

/** The limit on an event's summary. It is more than fit on one line, and rendering hundreds would take seconds. */
const maxPropertiesShown = 24;

/** Shows the first properties and traits of an event on one line. */
export function EventProperties({ properties, traits }: Partial<StoredEvent>) {
  return (
    <KeyValueList
      values={Object.fromEntries(Object.entries({ ...properties, ...traits }).slice(0, maxPropertiesShown))}
    />
  );
}

/** A one-line summary of an event, which expands to show `details` as JSON. */
export function EventRow({ time, details, children }: { time: string; details: object; children: ComponentChildren }) {
  const [open, setOpen] = useState(false);
  return (
    <details class="event" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <time class="muted">{time}</time>
        {children}
      </summary>
      {open && <pre>{JSON.stringify(details, null, 2)}</pre>}
    </details>
  );
}
