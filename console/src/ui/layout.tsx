import type { ComponentChildren } from "preact";
import { toDisplayString } from "../api/json";
import { buildLink } from "../app/router";

/** The props of a Page or a Card. `actions` are the controls beside the title. */
interface TitledProps {
  title?: ComponentChildren;
  description?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
}

/** The heading and the content of a view. */
export function Page({ title, description, actions, children }: TitledProps) {
  return (
    <div class="stack page">
      <header class="heading">
        <div>
          <h1>{title}</h1>
          <p class="muted">{description}</p>
        </div>
        <div class="row">{actions}</div>
      </header>
      {children}
    </div>
  );
}

/** A bordered section, with an optional heading. */
export function Card({ title, description, actions, children }: TitledProps) {
  return (
    <section class="card">
      {title && (
        <header class="heading">
          <div>
            <h2>{title}</h2>
            {description && <p class="muted">{description}</p>}
          </div>
          {actions && <div class="row">{actions}</div>}
        </header>
      )}
      {children}
    </section>
  );
}

/** One labelled value, with `children` as a note below it. */
export function Stat({
  label,
  value,
  children,
}: {
  label: string;
  value: ComponentChildren;
  children?: ComponentChildren;
}) {
  return (
    <span class="stat">
      <span class="muted">{label}</span>
      <strong>{value}</strong>
      {children && <small>{children}</small>}
    </span>
  );
}

/** The color of a Badge. */
export type Tone = "good" | "bad" | "warn" | "accent";

/** A short label whose color is `tone`. */
export const Badge = ({ tone, children }: { tone?: Tone; children: ComponentChildren }) => (
  <span class={`badge ${tone ?? ""}`}>{children}</span>
);

/** A link to the profile of the person with `id`, such as user:42. */
export const PersonLink = ({ id }: { id: string }) => <a href={buildLink("people", id)}>{id}</a>;

/** Shows the keys and values of an object on one line. */
export function KeyValueList({ values }: { values?: Record<string, unknown> }) {
  return (
    <span class="pairs">
      {Object.entries(values ?? {}).map(([name, value]) => (
        <span key={name}>
          <span class="muted">{name}</span> {toDisplayString(value)}
        </span>
      ))}
    </span>
  );
}

const viewByKind: Record<string, string> = { tag: "tags", segment: "segments" };

/**
 * Shows references of the form KIND/NAME as chips, with links for the kinds that have a view. It shows "None" if
 * `names` is empty.
 */
export function ReferenceList({ names = [] }: { names?: string[] }) {
  if (names.length === 0) return <span class="muted">None</span>;
  return (
    <div class="row wrap">
      {names.map((reference) => {
        const [kind = "", name] = reference.split("/");
        const view = viewByKind[kind];
        return (
          <a key={reference} class="chip" href={view && buildLink(view, name)}>
            <span class="muted">{kind}</span> {name}
          </a>
        );
      })}
    </div>
  );
}
