// Names, validates and formats the EventDefinition that the picker offers to copy. The picker is the browser overlay in
// which a user selects an element.
import type { Click } from "../plugin";
import { attributes, type WebSelector } from "./selector";

/** Suggests an event name from the first words of the element's text, or else from its tag. */
export function suggestEventName({ value, xpath }: Click): string {
  const words = value.match(/[\p{L}\p{N}]+/gu)?.slice(0, 5) ?? xpath.split("/").slice(-1);
  return [...words, "clicked"].map((word) => word.replace(/^./u, (first) => first.toUpperCase())).join(" ");
}

/**
 * Returns why the cluster would reject the definition, or undefined if these checks pass. The server validates the rest
 * of `selector` when the picker requests its click counts.
 */
export function validateDefinition(eventName: string, selector: WebSelector): string | undefined {
  if (!eventName) return "Give the event a name.";
  if (eventName === "Element Clicked") return "Every click has that name; choose another.";
  if (selector.index !== undefined && !/^\d{1,9}$/.test(String(selector.index))) {
    return "The index must be a whole number.";
  }
  const tooLong = attributes.find((key) => String(selector[key]).length > (key === "xpath" ? 4096 : 2048));
  return tooLong && `The ${tooLong} is too long; shorten it with *.`;
}

/** Returns the EventDefinition as YAML. */
export function formatManifest(eventName: string, selector: WebSelector): string {
  return [
    "apiVersion: footfall.dev/v1alpha1",
    "kind: EventDefinition",
    "metadata:",
    `  name: ${formatScalar(toObjectName(eventName))}`,
    "spec:",
    `  event: ${formatScalar(eventName)}`,
    "  web:",
    ...Object.entries(selector).map(([key, value]) => `    ${key}: ${formatScalar(value)}`),
    "",
  ].join("\n");
}

/**
 * Converts `eventName` to a Kubernetes object name. A non-ASCII letter becomes its code point in base 36, so that names
 * in any script stay distinct.
 */
function toObjectName(eventName: string): string {
  const unaccented = eventName.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
  const ascii = unaccented.replace(/(?![a-z])\p{L}/gu, (letter) => letter.codePointAt(0)?.toString(36) ?? "");
  const words = ascii.slice(0, 200).match(/[a-z0-9]+/g);
  return words?.join("-") ?? "clicked";
}

/** Formats `value` as JSON, with the characters escaped that YAML forbids or reads as newlines. */
function formatScalar(value: string | number): string {
  return JSON.stringify(value).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
