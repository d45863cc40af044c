// Tests the storage, caps and outputs of device rules. The Go tests of internal/ingest/sdkconfig compare the matching
// itself with Flink CEP and with the server's matcher.
import { expect, test, vi } from "vitest";
import type { Match } from "../api";
import { advanceTime, FakeEnvironment, useFakeClock } from "../core/fake-environment.test-helper";
import type { Tree } from "../expr/evaluate";
import rulesPlugin from "./main";
import type { Rule, Step } from "./rule";

useFakeClock();

/** Returns a step that takes exactly one event called `name`. */
const createStep = (name: string, overrides?: Partial<Step>): Step => ({
  name,
  names: [name],
  min: 1,
  max: 1,
  ...overrides,
});
/** The steps of an absence: a cart event that no order event follows in time. */
const absence = [createStep("cart"), createStep("order", { not: true })];

/** Returns the rule r, which matches `steps` within a minute, has no frequency cap, and calls the handler h. */
function createRule(steps: Step[], overrides?: Partial<Rule>): Rule {
  const defaults = { name: "r", version: "1", source: "web", since: 0, within: 60_000, grace: 0, times: 0, per: 0 };
  return {
    ...defaults,
    steps,
    pastLast: true,
    keep: { event: null },
    payload: {},
    outputs: [{ handler: "h" }],
    ...overrides,
  };
}

/** An environment that serves `rules`, and records the calls of the handler h. */
class Device extends FakeEnvironment {
  calls: Match[] = [];

  constructor(...rules: Rule[]) {
    super({ rules, collect: [{ actions: ["PageView", "Leave"], send: false }] });
    this.plugin = Promise.resolve(rulesPlugin);
  }

  /** Opens a tab, registers the handler h, and tracks `events`. */
  async openAndTrack(...events: string[]) {
    const core = this.openTab();
    core.client.on("h", (match) => this.calls.push(match));
    for (const event of events) core.client.track(event);
    await advanceTime(2);
    return core;
  }

  /** Closes every tab, by cancelling all timers, and calls `openAndTrack`. */
  reload(...events: string[]) {
    const now = Date.now();
    vi.clearAllTimers().setSystemTime(now);
    return this.openAndTrack(...events);
  }

  /** The outcome of each distinct "Rule Matched" event. */
  get outcomes() {
    const reports = this.events.filter(({ event }) => event === "Rule Matched");
    return [...new Map(reports.map(({ messageId, properties }) => [messageId, properties.outcome])).values()];
  }

  /** The storage keys of rule state and of pending handler calls. */
  get ruleKeys() {
    return [...this.storedValues.keys()].filter((key) => /:(rule\.|calls)/.test(key));
  }
}

test("a frequency cap persists across reloads, edits and a suspension, and then expires", async () => {
  const capped = createRule([createStep("a")], { times: 1, per: 3_600_000 });
  const device = new Device(capped);
  await device.openAndTrack("a");
  await device.reload("a");
  for (const rules of [[], [{ ...capped, version: "2" }]]) {
    device.config = { rules };
    await device.reload();
  }
  await device.reload("a");
  await advanceTime(3600);
  await device.reload("a");
  expect(device.outcomes).toEqual(["fired", "capped", "capped", "fired"]);
  expect(device.calls).toHaveLength(2);
});

test("a new version discards partial matches, and a removed rule leaves no state", async () => {
  const device = new Device(createRule([createStep("a"), createStep("b")]));
  await device.openAndTrack("a");
  device.config = { rules: [createRule([createStep("a"), createStep("b")], { version: "2" })] };
  await device.reload();
  await device.reload("b", "a");
  expect(device.calls).toEqual([]);
  expect(device.ruleKeys).toHaveLength(1);
  device.config = {};
  await device.reload();
  expect(device.ruleKeys).toEqual([]);
});

test("events before a rule's `since` time are ignored", async () => {
  const device = new Device(createRule([createStep("a")], { since: Date.now() + 1000 }));
  const { client } = await device.openAndTrack("a");
  expect(device.calls).toEqual([]);
  client.track("a");
  await advanceTime(1);
  expect(device.calls).toHaveLength(1);
});

test("two tabs that find the same absence, without seeing each other's write, fire once", async () => {
  const device = new Device(createRule(absence));
  await device.openAndTrack("cart");
  const key = "footfall:web:rule.r";
  const staleState = device.storedValues.get(key);
  await device.openAndTrack();
  device.storage.read = (name) => (name === key ? staleState : device.storedValues.get(name));
  await advanceTime(60);
  expect(device.eventNames.filter((name) => name === "Rule Matched")).toHaveLength(2);
  expect(device.outcomes).toEqual(["fired"]);
  expect(device.calls).toHaveLength(1);
});

test("a match on unload is reported in the keepalive request, and calls the next page's handler", async () => {
  const device = new Device(createRule([createStep("Page Viewed"), createStep("Page Left")]));
  const { context } = await device.openAndTrack();
  context.emit("end", undefined);
  await advanceTime(2);
  expect(device.posts).toMatchObject([{ keepalive: true, batch: [{ event: "Rule Matched" }] }]);
  expect(device.calls).toEqual([]);
  await device.reload();
  await device.reload();
  expect(device.calls).toHaveLength(1);
});

test.each([
  [29, 1],
  [31, 0],
])("a tab that is hidden for %i minutes after a match makes %i calls", async (minutes, calls) => {
  const device = new Device(createRule(absence));
  const { context } = await device.openAndTrack("cart");
  context.emit("hide", undefined);
  await advanceTime(60 + minutes * 60);
  expect([device.outcomes, device.calls]).toEqual([["fired"], []]);
  context.emit("show", undefined);
  await advanceTime(1);
  expect(device.calls).toHaveLength(calls);
});

test("a call is pending until its handler is registered, and an unregistered handler is not called", async () => {
  const device = new Device(createRule([createStep("a")], { outputs: [{ handler: "late" }] }));
  const { client } = await device.openAndTrack();
  const removed = vi.fn();
  const late = vi.fn();
  const unregister = client.on("late", removed);
  unregister();
  client.track("a");
  const at = Date.now();
  await advanceTime(5);
  client.on("late", late);
  await advanceTime(1);
  expect(removed).not.toHaveBeenCalled();
  expect(late.mock.calls).toEqual([[{ rule: "r", payload: {}, at }]]);
});

test("a steady stream of matches delays no handler call", async () => {
  const device = new Device(createRule([createStep("a")]));
  const { client } = await device.openAndTrack();
  for (let i = 0; i < 40; i++) {
    client.track("a");
    await advanceTime(0.05);
  }
  await advanceTime(0.1);
  expect(device.calls).toHaveLength(40);
});

test("an event from while the plugin was loading still prevents an absence", async () => {
  const device = new Device(createRule(absence));
  await device.openAndTrack("cart");
  device.plugin = new Promise((resolve) => queueMicrotask(() => setTimeout(resolve, 90_000, rulesPlugin)));
  await device.reload("order");
  await advanceTime(120);
  expect(device.outcomes).toEqual([]);
  expect(device.storedValues.get("footfall:web:rule.r")).not.toContain("cart");
});

test.each(["reset", "consent"] as const)("%s deletes partial matches, caps and pending calls", async (call) => {
  const other = createRule([createStep("cart")], { name: "other", times: 1, per: 1e9, outputs: [{ handler: "late" }] });
  const device = new Device(createRule(absence), other);
  await device.openAndTrack("cart");
  expect(device.ruleKeys).toHaveLength(3);
  // The method is called before the plugin has loaded, and after an event that is still buffered for the plugin.
  const { client } = device.openTab();
  client.track("cart");
  client[call](false);
  await advanceTime(120);
  expect([device.ruleKeys, device.calls, device.outcomes]).toEqual([[], [], ["fired"]]);
});

test("an output event is seen after its cause, and only by steps that name it", async () => {
  const device = new Device(
    createRule([createStep("a")], { name: "maker", outputs: [{ event: "made" }] }),
    createRule([createStep("a"), createStep("made")], { name: "names" }),
    createRule([createStep("a"), createStep("b", { next: true })], { name: "next", seesAll: true }),
    createRule([createStep("a"), createStep("any", { names: undefined }), createStep("b")], {
      name: "any",
      seesAll: true,
    }),
  );
  await device.openAndTrack("a", "b");
  expect(device.calls.map((match) => match.rule)).toEqual(["names", "next"]);
  expect(device.events.find(({ event }) => event === "made")?.messageId).toMatch(/^ceprule\/maker\//);
});

test("a rule that triggers itself stops at the maximum chain depth", async () => {
  const device = new Device(createRule([createStep("a")], { outputs: [{ event: "a" }] }));
  await device.openAndTrack("a");
  expect(device.outcomes).toHaveLength(9);
});

test("a rule with an unsupported expression is skipped, and the others run", async () => {
  const createNegatedSteps = (tree: Tree) => [createStep("a", { own: ["not", "bool", "", tree] })];
  const device = new Device(
    createRule(createNegatedSteps(["newer", "bool", ""]), { name: "operation" }),
    createRule(createNegatedSteps(["variable", "bool", "a.newer"]), { name: "variable" }),
    createRule(createNegatedSteps(["variable", "bool", "trusted"])),
  );
  await device.openAndTrack("a");
  expect(device.calls.map((match) => match.rule)).toEqual(["r"]);
});

test.each([0, 5000])(
  "storage is bounded, with %i characters in each event, and the newest still match",
  async (size) => {
    const device = new Device(createRule([createStep("a"), createStep("b")], { keep: { properties: null } }));
    const { client } = await device.openAndTrack();
    for (let i = 0; i < 250; i++) client.track("a", { text: "x".repeat(size) });
    expect(device.storedValues.get("footfall:web:rule.r")?.length).toBeLessThan(30_000);
    client.track("b");
    await advanceTime(1);
    expect(device.calls).toHaveLength(1);
  },
);

test.each([
  ["thousands", 1],
  ["tens of thousands", undefined],
])("a pattern with %s of matches stops at the work budget, and then recovers", async (_, max) => {
  const steps = [
    createStep("a"),
    ...["c", "d"].map((name) => createStep(name, { names: ["a"], any: true, max })),
    createStep("b"),
  ];
  const device = new Device(createRule(steps, { pastLast: false, noSkip: true }));
  await device.openAndTrack(...Array(30).fill("a"), "b");
  const { length } = device.outcomes;
  expect(length).toBeGreaterThan(100);
  expect(length).toBeLessThanOrEqual(200);
  await advanceTime(60);
  await device.reload("a", "a", "a", "b");
  expect(device.outcomes).toHaveLength(length + 1);
});

test("setting the clock back does not match events that were far apart", async () => {
  const device = new Device(createRule([createStep("a"), createStep("b")]));
  const { client } = await device.openAndTrack("a");
  vi.setSystemTime(Date.now() - 3_600_000);
  client.track("b");
  await advanceTime(2);
  expect(device.calls).toEqual([]);
  await device.reload("a", "b");
  expect(device.calls).toHaveLength(1);
});
