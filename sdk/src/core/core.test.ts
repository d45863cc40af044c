import { expect, test } from "vitest";
import type { Config } from "../config";
import type { Plugin } from "../plugin";
import { advanceTime, FakeEnvironment, useFakeClock } from "./fake-environment.test-helper";

useFakeClock();

const pageViewConfig: Config = { autocapture: { pageViews: true } };
const toURL = (path: string) => `https://shop.example${path}`;

test("calls are buffered until the first config, and keep their time, page and values", async () => {
  const environment = new FakeEnvironment();
  const tab = environment.openTab("/a");
  const openTime = new Date().toISOString();
  const cart = { items: [1] };
  tab.client.track("First", cart);
  cart.items.push(2);
  tab.client.set({ bucket: "B" });
  tab.navigate(toURL("/item/1"));
  tab.client.track("Second");
  await advanceTime(20);
  expect([environment.storedValues.size, environment.posts]).toEqual([0, []]);
  environment.config = { ...pageViewConfig, pages: [{ name: "item", path: "/item/*" }] };
  await advanceTime(60);
  expect(
    environment.events.map((event) => [event.timestamp, event.context.page.name, event.properties.bucket]),
  ).toEqual([
    [openTime, "/a", undefined],
    [openTime, "/a", undefined],
    [openTime, "item", "B"],
    [openTime, "item", "B"],
  ]);
  expect(environment.events[1]?.properties).toEqual({ items: [1] });
});

test("the cached config is used while fetching fails", async () => {
  const environment = new FakeEnvironment(pageViewConfig);
  environment.openTab();
  await advanceTime(2);
  environment.config = undefined;
  environment.openTab();
  await advanceTime(2);
  expect(environment.eventNames).toEqual(["page", "page"]);
});

test.each(["show", "five minutes"])("an open page applies a new config after %s", async (cause) => {
  const environment = new FakeEnvironment({});
  const tab = environment.openTab();
  await advanceTime(1);
  environment.config = pageViewConfig;
  if (cause === "show") tab.context.emit("show", undefined);
  await advanceTime(cause === "show" ? 1 : 300);
  tab.navigate(toURL("/b"));
  await advanceTime(2);
  expect(environment.events.map((event) => event.context.page.path)).toEqual(["/b"]);
});

test("unknown config fields are ignored", async () => {
  const newerConfig = {
    heatmaps: { on: true },
    autocapture: { pageViews: true, scrolls: true },
    pages: [{ name: "home", screen: "Home" }],
    collect: [{ actions: ["Hover", "Leave"], depth: 3 }, {}],
  };
  const environment = new FakeEnvironment(newerConfig);
  environment.openTab().context.emit("end", undefined);
  await advanceTime(2);
  expect(environment.eventNames).toEqual(["page", "Page Left"]);
  expect(console.warn).not.toHaveBeenCalled();
});

test("a page view needs a new path, route or allowed query value", async () => {
  const environment = new FakeEnvironment({ ...pageViewConfig, query: ["id"] });
  const tab = environment.openTab("/a?utm_source=mail");
  for (const path of ["/a", "/a?q=sh", "/a#top", "/a?id=1&q=shoes", "/a#/route"]) tab.navigate(toURL(path));
  await advanceTime(2);
  expect(environment.events.map(({ context }) => [context.page.url, context.page.referrer])).toEqual([
    [toURL("/a?utm_source=mail"), ""],
    [toURL("/a?id=1&q="), toURL("/a#top")],
    [toURL("/a#/route"), toURL("/a?id=1&q=")],
  ]);
});

test("a change of an allowed query value in a route is a page view", async () => {
  const environment = new FakeEnvironment({ ...pageViewConfig, query: ["id"] });
  const tab = environment.openTab("/#/item?id=1");
  for (const path of ["/#/item?id=1&q=a", "/#/item?id=2"]) tab.navigate(toURL(path));
  await advanceTime(2);
  expect(environment.events.map(({ context }) => context.page.url)).toEqual(
    ["/#/item?id=1", "/#/item?id=2"].map(toURL),
  );
});

test("the time on a page excludes the time that it was hidden", async () => {
  const environment = new FakeEnvironment({ collect: [{ actions: ["Leave"] }] });
  const tab = environment.openTab("/a");
  await advanceTime(3);
  tab.context.emit("hide", undefined);
  await advanceTime(100);
  tab.context.emit("show", undefined);
  await advanceTime(1.5);
  tab.navigate(toURL("/b"));
  await advanceTime(2);
  tab.context.emit("end", undefined);
  await advanceTime(2);
  expect(environment.events.map((event) => [event.context.page.name, event.properties.seconds])).toEqual([
    ["/a", 4.5],
    ["/b", 2],
  ]);
});

test("collect selects pages, and send: false keeps events on the device", async () => {
  const environment = new FakeEnvironment({
    pages: ["a", "b"].map((name) => ({ name, path: `/${name}` })),
    collect: [
      { actions: ["PageView"], pages: ["a"] },
      { actions: ["PageView"], pages: ["b"], send: false },
    ],
  });
  const tab = environment.openTab("/a");
  const received: string[] = [];
  tab.context.on("event", (_, page) => received.push(page.name));
  tab.navigate(toURL("/b"));
  tab.navigate(toURL("/c"));
  await advanceTime(2);
  expect([received, environment.events.map((event) => event.context.page.name)]).toEqual([["a", "b"], ["a"]]);
});

test("consent records the current page and the pending login, and its withdrawal deletes all data", async () => {
  const environment = new FakeEnvironment({ ...pageViewConfig, consent: true });
  const { client, navigate } = environment.openTab("/a");
  client.identify("ann");
  client.track("Before");
  client.consent(false);
  navigate(toURL("/b"));
  await advanceTime(2);
  expect([environment.storedValues.size, environment.posts]).toEqual([0, []]);
  client.consent(true);
  await advanceTime(2);
  expect(environment.events).toMatchObject([
    { context: { page: { path: "/b" } } },
    { type: "identify", userId: "ann" },
  ]);
  client.track("Queued");
  client.consent(false);
  await advanceTime(600);
  expect([environment.storedValues.size, environment.events.length]).toEqual([0, 2]);
});

test("withdrawn consent is stored if the config does not require consent", async () => {
  const environment = new FakeEnvironment(pageViewConfig);
  environment.openTab().client.consent(false);
  await advanceTime(2);
  environment.openTab().client.track("Paid");
  await advanceTime(2);
  expect([[...environment.storedValues.keys()], environment.posts]).toEqual([["footfall:web:consent"], []]);
});

test("a config that starts to require consent deletes all stored data", async () => {
  const environment = new FakeEnvironment(pageViewConfig);
  environment.openTab();
  await advanceTime(2);
  environment.config = { ...pageViewConfig, consent: true };
  environment.openTab();
  await advanceTime(2);
  expect([environment.storedValues.size, environment.eventNames]).toEqual([0, ["page"]]);
});

test("a plugin receives each signal from while it was loading once, even if a listener throws", async () => {
  const environment = new FakeEnvironment({ indexes: [{}] });
  const received: string[] = [];
  let resolvePlugin = (_: Plugin) => {};
  environment.plugin = new Promise((resolve) => {
    resolvePlugin = resolve;
  });
  const tab = environment.openTab("/a");
  tab.client.track("Before Config");
  await advanceTime(1);
  tab.navigate(toURL("/b"));
  tab.client.track("Before Plugin");
  resolvePlugin((context) => {
    context.on("page", () => JSON.parse("{"));
    context.on("page", (_, page) => received.push(page.name));
    context.on("track", ({ event }, page) => received.push(`${event} on ${page.name}`));
  });
  await advanceTime(1);
  tab.client.track("After");
  expect(received).toEqual(["/a", "Before Config on /a", "/b", "Before Plugin on /b", "After on /b"]);
});

test("invalid arguments log a warning, and never throw", async () => {
  const environment = new FakeEnvironment({});
  const { client } = environment.openTab();
  const circular: Record<string, unknown> = {};
  circular.self = circular;
  client.track("Circle", circular);
  client.track("");
  client.set({ big: 1n });
  client.identify(undefined as never);
  client.track("Fine", null as never);
  await client.flush();
  expect(console.warn).toHaveBeenCalledTimes(4);
  expect(environment.eventNames).toEqual(["Fine"]);
});
