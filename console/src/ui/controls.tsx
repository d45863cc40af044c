import { type LucideIcon, Plus } from "lucide-preact";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Binding } from "./binding";

/** The message of the API's last validation error, in which each invalid field appears as "PATH: reason". */
export const ValidationErrorContext = createContext("");

/** Returns whether the current validation error names the field at `path`. */
export const useIsInvalid = ({ path }: { path: string }) => useContext(ValidationErrorContext).includes(`${path}:`);

/** The props that all form controls share. */
export interface ControlProps<T> {
  label: string;
  binding: Binding<T | undefined>;
  /** Hides the label from all but screen readers. */
  hideLabel?: boolean;
}

/** The text of a control's label. With `hideLabel`, only screen readers get it. */
export const Label = ({ label, hideLabel }: { label: string; hideLabel?: boolean }) => (
  <span class={hideLabel ? "visually-hidden" : undefined}>{label}</span>
);

/** A labelled text or date input. */
export function Input({
  binding,
  type,
  placeholder,
  ...labelProps
}: ControlProps<string> & { type?: "date"; placeholder?: string }) {
  const inputProps = {
    value: binding.value ?? "",
    placeholder,
    "aria-invalid": useIsInvalid(binding),
    onInput: (event: { currentTarget: HTMLInputElement }) => binding.set(event.currentTarget.value),
  };
  return (
    <label class="field">
      <Label {...labelProps} />
      <input {...inputProps} type={type as "text"} spellcheck={false} />
    </label>
  );
}

/** A labelled drop-down list. `options` maps values to labels, and the first is shown for an undefined value. */
export function Select<T extends string>({
  binding,
  options,
  ...labelProps
}: ControlProps<T> & { options: Record<string, string> }) {
  return (
    <label class="field">
      <Label {...labelProps} />
      <select
        aria-label={labelProps.label}
        value={binding.value ?? Object.keys(options)[0]}
        aria-invalid={useIsInvalid(binding)}
        onChange={(event) => binding.set(event.currentTarget.value as T)}
      >
        {Object.entries(options).map(([value, optionLabel]) => (
          <option key={value} value={value}>
            {optionLabel}
          </option>
        ))}
      </select>
    </label>
  );
}

/** Returns `Select` options in which each of `values` is its own label. */
export const toOptions = (values: readonly (string | number)[]) =>
  Object.fromEntries(values.map((value) => [value, `${value}`]));

/** Adapts a numeric `binding` for a `Select`, whose values are strings. */
export const bindNumberAsString = (
  binding: Binding<number | undefined>,
  defaultValue: number,
): Binding<string | undefined> => ({
  path: binding.path,
  value: String(binding.value ?? defaultValue),
  set: (digits) => binding.set(Number(digits)),
});

export function Checkbox({ label, binding }: ControlProps<boolean>) {
  return (
    <label class="check">
      <input type="checkbox" checked={!!binding.value} onChange={(event) => binding.set(event.currentTarget.checked)} />
      {label}
    </label>
  );
}

/** A row of buttons, one of which is selected. `options` maps values to labels. */
export function Tabs<T extends string>({
  label,
  binding,
  options,
}: {
  label: string;
  binding: Binding<T>;
  options: Record<T, string>;
}) {
  return (
    <fieldset class="tabs" aria-label={label}>
      {(Object.keys(options) as T[]).map((value) => (
        <button key={value} type="button" aria-pressed={value === binding.value} onClick={() => binding.set(value)}>
          {options[value]}
        </button>
      ))}
    </fieldset>
  );
}

/** A button that shows only `Icon`, with `label` as its tooltip and accessible name. */
export function IconButton({ Icon, label, onClick }: { Icon: LucideIcon; label: string; onClick: () => void }) {
  return (
    <button type="button" class="icon" aria-label={label} title={label} onClick={onClick}>
      <Icon size={15} />
    </button>
  );
}

/** A button with a plus icon and `label`, which adds an item to a list in a form. */
export function AddButton({ label, onClick }: { label: string; onClick: () => void }) {
  return (
    <button type="button" class="add" onClick={onClick}>
      <Plus size={14} /> {label}
    </button>
  );
}
