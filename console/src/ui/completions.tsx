// Inputs that suggest the Project's own event names, properties, traits, tags and segments.
import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import { apiPath } from "../api/client";
import { useSegments, useTags } from "../api/lists";
import { useQuery } from "../api/query";
import type { Names, Segment, Tag } from "../api/types";
import { Autocomplete } from "./autocomplete";
import type { ControlProps } from "./controls";
import { formatMemberAccess, quoteString } from "./expression-syntax";

/** The names that exist in the Project. */
interface Completions extends Names {
  tags: Tag[];
  segments: Segment[];
}

const noCompletions: Completions = { events: [], properties: [], traits: [], tags: [], segments: [] };
const CompletionsContext = createContext(noCompletions);

export const useCompletions = () => useContext(CompletionsContext);

/** Fetches the completions for the inputs in `children`. */
export function CompletionsProvider({ children }: { children: ComponentChildren }) {
  const names = useQuery<Names>("v1/names").data;
  const completions = { ...noCompletions, ...names, tags: useTags().data ?? [], segments: useSegments().data ?? [] };
  return <CompletionsContext.Provider value={completions}>{children}</CompletionsContext.Provider>;
}

interface CompletionInputProps extends ControlProps<string> {
  placeholder?: string;
}

/** An input that suggests event names. */
export function EventNameInput(props: CompletionInputProps) {
  return <Autocomplete placeholder="Any event" {...props} options={useCompletions().events} />;
}

/**
 * An input for an expression about an event, a person or either, as `scope` says. If `event` is a known event name, it
 * suggests only the properties of that event.
 */
export function ExpressionInput({
  scope,
  event,
  ...props
}: CompletionInputProps & { scope: "event" | "person" | "either"; event?: string }) {
  const { events, properties, traits, tags, segments } = useCompletions();
  const eventNames = useQuery<Names>(
    event && events.includes(event) ? apiPath`v1/names?event=${event}` : undefined,
  ).data;
  const eventTerms = [
    ...(eventNames?.properties ?? properties).map((key) => formatMemberAccess("properties", key)),
    "page",
    "source",
    "event",
    "type",
  ];
  const personTerms = [
    ...tags.map(({ name }) => `tag(${quoteString(name)})`),
    ...segments.map(({ name }) => `segment(${quoteString(name)})`),
    ...traits.map((key) => formatMemberAccess("traits", key)),
    ...events.map((name) => `did(${quoteString(name)}, '30d')`),
  ];
  return (
    <Autocomplete
      {...props}
      isExpression
      options={{ event: eventTerms, person: personTerms, either: [...eventTerms, ...personTerms] }[scope]}
    />
  );
}
