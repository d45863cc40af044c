// The hash router. All of a view's state is in the URL's fragment, as in #/segments/payers?tab=history. Browsers do not
// send a fragment to the server, so person ids stay out of its logs.
import { type Binding, createBinding } from "../ui/binding";

/** Query parameters. An empty or undefined value is omitted from the URL. */
export type Params = Record<string, string | undefined>;

/** Splits the current URL's fragment, #/PATH?QUERY, into its path and its query parameters. */
function parseFragment() {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { path, params: new URLSearchParams(query.join("?")) };
}

/** Returns the current `view`, and the `name` of the object that it shows, if any. */
export function getRoute(): { view: string; name?: string } {
  const [view = "", name] = parseFragment().path.split("/");
  // URLSearchParams decodes the name, because decodeURIComponent would throw on a stray percent sign.
  return { view, name: name && (new URLSearchParams(`n=${name}`).get("n") ?? undefined) };
}

/** Returns the fragment #/PATH?QUERY, without the parameters that are empty. */
function formatFragment(path: string, params: Params): string {
  const query = new URLSearchParams(Object.entries(params).filter((entry): entry is [string, string] => !!entry[1]));
  return `#/${path}${query.size > 0 ? `?${query}` : ""}`;
}

/** Returns the href of `view`, showing the object `name` if one is given. */
export const buildLink = (view: string, name?: string, params: Params = {}) =>
  formatFragment(name ? `${view}/${encodeURIComponent(name)}` : view, params);

/** Merges `changes` into the query. It replaces the history entry, so that Back does not undo single keystrokes. */
export function setParams(changes: Params) {
  const { path, params } = parseFragment();
  history.replaceState(null, "", formatFragment(path, { ...Object.fromEntries(params), ...changes }));
  dispatchEvent(new HashChangeEvent("hashchange"));
}

/** Binds the query parameter `key`. It is omitted from the URL while it equals `defaultValue`. */
export const bindParam = (key: string, defaultValue = ""): Binding<string> =>
  createBinding(parseFragment().params.get(key) ?? defaultValue, (value) =>
    setParams({ [key]: value === defaultValue ? "" : value }),
  );

/** Binds a query parameter whose value must be a key of `choices`. Any other value reads as `defaultValue`. */
export function bindChoiceParam<T extends string>(
  key: string,
  choices: Record<T, unknown>,
  defaultValue: NoInfer<T>,
): Binding<T> {
  const { value, set } = bindParam(key, defaultValue);
  return createBinding(Object.hasOwn(choices, value) ? (value as T) : defaultValue, set);
}

/** Binds a query parameter that holds JSON. It throws if the JSON is invalid. */
export function bindJSONParam<T>(key: string, defaultValue: T): Binding<T> {
  const { value, set } = bindParam(key);
  return createBinding(value ? JSON.parse(value) : defaultValue, (newValue) => set(JSON.stringify(newValue) ?? ""));
}
