import { afterEach, expect, test, vi } from "vitest";
import { bindChoiceParam, bindJSONParam, bindParam, buildLink, getRoute } from "./router";

afterEach(() => vi.unstubAllGlobals());

/** Stubs the browser's URL with the fragment `hash`, and returns the stub and the events that are dispatched. */
function stubLocation(hash: string) {
  const location = { hash };
  const eventTypes: string[] = [];
  vi.stubGlobal("location", location);
  vi.stubGlobal("history", {
    replaceState(_state: unknown, _title: string, url: string) {
      location.hash = url;
    },
  });
  vi.stubGlobal("HashChangeEvent", Event);
  vi.stubGlobal("dispatchEvent", (event: Event) => eventTypes.push(event.type));
  return { location, eventTypes };
}

test.each([
  ["", { view: "" }],
  ["#/", { view: "" }],
  ["#/segments?tab=history", { view: "segments" }],
  ["#/people/user%3A1", { view: "people", name: "user:1" }],
  ["#/people/100%", { view: "people", name: "100%" }],
])("getRoute at %j is %j", (hash, expected) => {
  stubLocation(hash);
  expect(getRoute()).toEqual(expected);
});

test("buildLink omits empty parameters", () => {
  expect(buildLink("deliveries", "crm", { cause: "a b", state: "", other: undefined })).toBe(
    "#/deliveries/crm?cause=a+b",
  );
});

test.each(["user:a/b?c=d&e#f", "email:a+b@shop.example", "买 %"])("the name %j survives a link", (name) => {
  stubLocation(buildLink("people", name));
  expect(getRoute()).toEqual({ view: "people", name });
});

test("setting a parameter keeps the others, and dispatches hashchange", () => {
  const { location, eventTypes } = stubLocation("#/live?source=web");
  bindParam("event").set("Paid");
  expect(location.hash).toBe("#/live?source=web&event=Paid");
  expect(eventTypes).toEqual(["hashchange"]);
});

test("setting a parameter to its default removes it", () => {
  const { location } = stubLocation("#/?last=7d");
  bindParam("last", "30d").set("30d");
  expect(location.hash).toBe("#/");
});

test.each([
  ["bar", "bar"],
  ["pie", "line"],
  ["constructor", "line"],
])("the choice %j reads as %j", (value, expected) => {
  stubLocation(`#/trend?chart=${value}`);
  expect(bindChoiceParam("chart", { line: "Line", bar: "Bar" }, "line").value).toBe(expected);
});

test("a JSON parameter is written, read and removed", () => {
  const { location } = stubLocation("#/funnel");
  const bindSpec = () => bindJSONParam<object | undefined>("spec", { isDefault: true });
  expect(bindSpec().value).toEqual({ isDefault: true });
  bindSpec().set({ where: "a ? b : c & d" });
  expect(bindSpec().value).toEqual({ where: "a ? b : c & d" });
  bindSpec().set(undefined);
  expect(location.hash).toBe("#/funnel");
});
