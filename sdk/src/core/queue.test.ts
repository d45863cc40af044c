import { expect, test, vi } from "vitest";
import { advanceTime, FakeEnvironment, useFakeClock } from "./fake-environment.test-helper";

useFakeClock();

/** Returns a value for `FakeEnvironment.respond` that responds to every batch with the status `code`. */
const respondWith = (code: number, headers?: HeadersInit) => async () => new Response(null, { status: code, headers });
const neverRespond = () => new Promise<Response>(() => {});
/** Returns `count` consecutive integers, of which the first is `from`. */
const createRange = (count: number, from = 0) => Array.from({ length: count }, (_, i) => from + i);

/** Returns an environment with one tab that has loaded its config, and the methods of that tab's client. */
async function openConfiguredTab() {
  const environment = new FakeEnvironment({});
  const tab = environment.openTab();
  await advanceTime(0);
  return { environment, tab, ...tab.client };
}

test("events that are queued together are sent in one batch, in order", async () => {
  const { environment, track } = await openConfiguredTab();
  for (const n of createRange(20)) track("Counted", { n });
  await advanceTime(2);
  expect(environment.posts).toHaveLength(1);
  expect(environment.events.map((event) => event.properties.n)).toEqual(createRange(20));
});

test("a flush that follows an empty one still sends", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  flush();
  track("Paid");
  await flush();
  expect(environment.eventNames).toEqual(["Paid"]);
});

test("retries back off, and send the same event with a new sentAt", async () => {
  const { environment, track } = await openConfiguredTab();
  environment.respond = () => Promise.reject(new TypeError("the network is down"));
  track("Paid");
  await advanceTime(600);
  expect(environment.posts.length).toBeGreaterThan(10);
  expect(environment.posts.length).toBeLessThan(30);
  environment.respond = respondWith(200);
  await advanceTime(60);
  expect(environment.eventNames).toEqual(["Paid"]);
  expect(new Set(environment.posts.map((post) => JSON.stringify(post.batch))).size).toBe(1);
  expect(new Set(environment.posts.map((post) => post.sentAt)).size).toBe(environment.posts.length);
});

test("Retry-After is honoured, even when more events are queued", async () => {
  const { environment, track } = await openConfiguredTab();
  environment.respond = respondWith(429, { "Retry-After": "90" });
  track("First");
  await advanceTime(2);
  environment.respond = respondWith(200);
  track("Second");
  await advanceTime(85);
  expect(environment.posts).toHaveLength(1);
  await advanceTime(5);
  expect(environment.eventNames).toEqual(["First", "Second"]);
});

test.each([400, 401, 403, 413])("a batch that is rejected with status %i is dropped, with a warning", async (code) => {
  const { environment, track } = await openConfiguredTab();
  environment.respond = respondWith(code);
  track("Paid");
  await advanceTime(600);
  expect(environment.posts).toHaveLength(1);
  expect(console.warn).toHaveBeenCalledWith("Footfall:", expect.stringContaining(`${code}`));
});

/** Returns the sum of the counts that the accepted events report in `context.droppedEvents` for `reason`. */
const sumDroppedEvents = (environment: FakeEnvironment, reason: string) =>
  environment.events.reduce((sum, { context }) => sum + (context.droppedEvents?.[reason] ?? 0), 0);

test.each([
  { size: 1, count: 2000 },
  { size: 100_000, count: 15 },
])("a burst of $count events of $size bytes is delivered whole", async ({ size, count }) => {
  const { environment, track, flush } = await openConfiguredTab();
  for (const n of createRange(count)) track("Counted", { n, text: "x".repeat(size) });
  await flush();
  expect(environment.events.map((event) => event.properties.n)).toEqual(createRange(count));
});

test("a burst of more than 2 MB loses its oldest events, and counts them", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  for (const n of createRange(30)) track("Counted", { n, text: "x".repeat(100_000) });
  await flush();
  track("Later", { n: 30 });
  await flush();
  expect(environment.events.map((event) => event.properties.n)).toEqual(createRange(20, 11));
  expect(sumDroppedEvents(environment, "overflow")).toBe(11);
});

test("during an outage the newest 512 KB are retained, and a later page reports how many were dropped", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  environment.respond = respondWith(503);
  for (const n of createRange(20)) {
    track("Counted", { n, text: "x".repeat(100_000) });
    await flush();
  }
  vi.clearAllTimers();
  await advanceTime(60);
  environment.respond = respondWith(200);
  environment.openTab().client.track("Later", { n: 20 });
  await advanceTime(2);
  expect(environment.events.map((event) => event.properties.n)).toEqual(createRange(6, 15));
  expect(sumDroppedEvents(environment, "overflow")).toBe(15);
});

test("the next event counts the events of a rejected batch, once", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  environment.respond = respondWith(401);
  for (const name of ["First", "Second"]) track(name);
  await flush();
  environment.respond = respondWith(200);
  for (const name of ["Third", "Fourth"]) track(name);
  await flush();
  expect(environment.events.map(({ context }) => context.droppedEvents)).toEqual([{ rejected: 2 }, undefined]);
});

test("an oversized event is dropped and counted without affecting others", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  track("Before");
  track("Large", { text: "x".repeat(600_000) });
  track("After");
  await flush();
  expect(environment.eventNames).toEqual(["Before", "After"]);
  expect(sumDroppedEvents(environment, "oversized")).toBe(1);
});

test("calls that overflow the buffer before the first config are reported with a warning", () => {
  const { track } = new FakeEnvironment().openTab().client;
  for (const n of createRange(1100)) track("Counted", { n });
  expect(console.warn).toHaveBeenCalledExactlyOnceWith("Footfall:", expect.stringContaining("dropped"));
});

test("an unloading page sends under 64 KiB, and the next page resends all unacknowledged events", async () => {
  const { environment, tab, track } = await openConfiguredTab();
  environment.respond = neverRespond;
  for (const n of createRange(30)) track("Counted", { n, text: "€".repeat(1000) });
  tab.context.emit("hide", undefined);
  tab.context.emit("end", undefined);
  expect(environment.posts.map((post) => post.keepalive && post.bytes > 40_000 && post.bytes < 65_536)).toEqual([true]);
  vi.clearAllTimers();
  environment.respond = respondWith(200);
  environment.openTab();
  await advanceTime(0);
  expect(environment.events.map((event) => event.properties.n)).toEqual(createRange(30));
});

test("after the deduplication window, only events that were never attempted are sent", async () => {
  const { environment, tab, track } = await openConfiguredTab();
  environment.respond = neverRespond;
  track("Tried");
  tab.context.emit("end", undefined);
  track("Untried");
  vi.clearAllTimers();
  await advanceTime(48 * 3600);
  environment.respond = respondWith(200);
  const { client } = environment.openTab();
  await advanceTime(0);
  expect(environment.eventNames).toEqual(["Untried"]);
  client.track("Later");
  await client.flush();
  expect(sumDroppedEvents(environment, "unconfirmed")).toBe(1);
});

test("tabs do not overwrite each other's events", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  const other = environment.openTab().client;
  track("One");
  other.track("Two");
  await flush();
  expect(environment.eventNames.sort()).toEqual(["One", "Two"]);
});

test("a corrupt entry does not block the queue", async () => {
  const { environment, track, flush } = await openConfiguredTab();
  environment.storedValues.set("footfall:web:q.1.1.a.10", "{");
  track("Paid");
  await flush();
  expect(environment.eventNames).toEqual(["Paid"]);
  expect([...environment.storedValues.keys()].filter((key) => key.includes(":q."))).toEqual([]);
});
