// Two-way bindings between form controls and the parts of an immutable spec.

/** A value that a control displays and replaces. */
export interface Binding<T> {
  value: T;
  set(value: T): void;
  /** The value's field path, as the API's validation errors write it: spec.funnel.steps[1].where. */
  path: string;
}

/** Returns a binding of `value`, whose edits go to `set`. The default `path` is the root of a spec. */
export function createBinding<T>(value: T, set: (value: T) => void, path = "spec"): Binding<T> {
  return { value, set, path };
}

/** Binds the field `key` of `parent`. Setting a falsy value or an empty list deletes the field from the spec. */
export function bindField<T, K extends keyof NonNullable<T> & string>(
  parent: Binding<T>,
  key: K,
): Binding<NonNullable<T>[K]> {
  const object = (parent.value ?? {}) as NonNullable<T>;
  const set = (value: NonNullable<T>[K]) => {
    const updated = { ...object, [key]: value };
    if (!value || (Array.isArray(value) && value.length === 0)) delete updated[key];
    parent.set(updated);
  };
  return createBinding(object[key], set, `${parent.path}.${key}`);
}

/** A binding of one item of a list. */
export interface ItemBinding<T> extends Binding<T> {
  index: number;
  remove(): void;
  /** Swaps the item with the previous one. */
  moveUp(): void;
}

/** Binds each item of the list `parent`. */
export function bindItems<T>(parent: Binding<T[] | undefined>): ItemBinding<T>[] {
  const list = parent.value ?? [];
  return list.map((value, index) => ({
    ...createBinding(value, (newValue) => parent.set(list.with(index, newValue)), `${parent.path}[${index}]`),
    index,
    remove: () => parent.set(list.toSpliced(index, 1)),
    moveUp: () => parent.set(list.toSpliced(index, 1).toSpliced(index - 1, 0, value)),
  }));
}

/** Sets the list `parent` to a copy that has `item` at its end. */
export const appendItem = <T>(parent: Binding<T[] | undefined>, item: T) => parent.set([...(parent.value ?? []), item]);
