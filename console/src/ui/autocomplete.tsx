import { useEffect, useId, useRef, useState } from "preact/hooks";
import { type ControlProps, Label, useIsInvalid } from "./controls";
import { findLastTerm } from "./expression-syntax";

interface AutocompleteProps extends ControlProps<string> {
  options: string[];
  placeholder?: string;
  /** Whether the value is an expression, in which a suggestion replaces only the last term. */
  isExpression?: boolean;
  /** If set, it receives the selected option, which is then not written to `binding`. */
  onSelect?: (option: string) => void;
}

const maxSuggestions = 50;

/** A text field that suggests the `options` which contain its text. It accepts any other text too. */
export function Autocomplete({
  binding,
  options,
  placeholder,
  isExpression,
  onSelect,
  ...labelProps
}: AutocompleteProps) {
  const id = useId();
  const listElement = useRef<HTMLDivElement>(null);
  // The list opens as "browsing" on focus, and becomes "typing" on the first input.
  const [state, setState] = useState<"closed" | "browsing" | "typing">("closed");
  const initialIndex = onSelect ? 0 : -1;
  const [activeIndex, setActiveIndex] = useState(initialIndex);

  const inputValue = binding.value ?? "";
  const term = isExpression ? findLastTerm(inputValue) : inputValue;
  // When a field that holds a complete name gets the focus, all options are listed.
  const searchTerm = (state === "browsing" && !isExpression ? "" : term)?.toLowerCase();
  const matchesSearch = (option: string) =>
    searchTerm !== undefined && option.toLowerCase().includes(searchTerm) && (!!onSelect || option !== term);
  const suggestions = state === "closed" ? [] : options.filter(matchesSearch).slice(0, maxSuggestions);

  /** Opens or closes the list, and resets the highlighted suggestion. */
  const changeState = (newState: typeof state) => {
    setState(newState);
    setActiveIndex(initialIndex);
  };
  /** Closes the list, and passes `option` to `onSelect` or, without that, replaces the term being typed with it. */
  const selectOption = (option: string) => {
    changeState("closed");
    if (onSelect) onSelect(option);
    else binding.set(inputValue.slice(0, inputValue.length - (term?.length ?? 0)) + option);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const option = suggestions[activeIndex];
    if (event.key === "ArrowDown" && state === "closed") changeState("browsing");
    else if (event.key === "ArrowDown" && suggestions.length > 0)
      setActiveIndex((activeIndex + 1) % suggestions.length);
    else if (event.key === "ArrowUp" && suggestions.length > 0)
      setActiveIndex((activeIndex > 0 ? activeIndex : suggestions.length) - 1);
    else if (event.key === "Enter" && option !== undefined) selectOption(option);
    else if (event.key === "Enter" || (event.key === "Escape" && !onSelect)) changeState("closed");
    else return;
    event.preventDefault();
  };
  useEffect(() => {
    listElement.current?.children[activeIndex]?.scrollIntoView({ block: "nearest" });
  }, [activeIndex]);

  return (
    <div class={isExpression ? "autocomplete code" : "autocomplete"}>
      <label class="field">
        <Label {...labelProps} />
        <textarea
          rows={1}
          value={inputValue}
          placeholder={placeholder}
          spellcheck={false}
          aria-label={labelProps.label}
          aria-invalid={useIsInvalid(binding)}
          aria-autocomplete="list"
          aria-haspopup="listbox"
          aria-controls={id}
          aria-activedescendant={activeIndex < 0 ? undefined : `${id}-${activeIndex}`}
          onFocus={() => changeState("browsing")}
          onBlur={() => changeState("closed")}
          onKeyDown={onKeyDown}
          onInput={(event) => {
            changeState("typing");
            binding.set(event.currentTarget.value);
          }}
        />
      </label>
      <div
        ref={listElement}
        id={id}
        role="listbox"
        tabIndex={-1}
        hidden={suggestions.length === 0}
        onMouseDown={(event) => event.preventDefault()}
      >
        {suggestions.map((option, index) => (
          <button
            key={option}
            id={`${id}-${index}`}
            type="button"
            role="option"
            tabIndex={-1}
            aria-selected={index === activeIndex}
            onClick={() => selectOption(option)}
          >
            {option}
          </button>
        ))}
      </div>
    </div>
  );
}
