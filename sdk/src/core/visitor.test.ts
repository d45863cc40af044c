import { expect, test } from "vitest";
import { advanceTime, FakeEnvironment, useFakeClock } from "./fake-environment.test-helper";
import { isInSample } from "./visitor";

useFakeClock();

const countSessions = (environment: FakeEnvironment) =>
  new Set(environment.events.map((event) => event.context.sessionId)).size;

test.each([
  [1799, 1],
  [1800, 2],
])("after %i idle seconds there are %i sessions", async (idle, expected) => {
  const environment = new FakeEnvironment({});
  const { client } = environment.openTab();
  client.track("First");
  await advanceTime(idle);
  client.track("Second");
  await client.flush();
  expect(countSessions(environment)).toBe(expected);
});

test.each([
  { embedded: true, hidden: 29, expected: 1 },
  { embedded: true, hidden: 31, expected: 2 },
  { embedded: false, hidden: 31, expected: 1 },
])("embedded $embedded and hidden for $hidden s gives $expected sessions", async ({ embedded, hidden, expected }) => {
  const environment = new FakeEnvironment({});
  const { client, context } = environment.openTab("/", embedded);
  client.track("First");
  context.emit("hide", undefined);
  client.track("In The Background");
  await advanceTime(hidden);
  context.emit("show", undefined);
  await advanceTime(60);
  client.track("Second");
  await client.flush();
  expect(countSessions(environment)).toBe(expected);
});

test("unloading a page that was idle for hours starts no session", async () => {
  const environment = new FakeEnvironment({ autocapture: { pageViews: true }, collect: [{ actions: ["Leave"] }] });
  const { context } = environment.openTab();
  await advanceTime(7200);
  context.emit("end", undefined);
  await advanceTime(0);
  expect([environment.eventNames, countSessions(environment)]).toEqual([["page", "Page Left"], 1]);
});

test("a login persists across page loads, until reset starts a new visitor and session", async () => {
  const environment = new FakeEnvironment({});
  environment.openTab().client.identify(42, { plan: "pro" });
  await advanceTime(2);
  const { client } = environment.openTab();
  client.track("Known");
  client.reset();
  client.track("Unknown");
  await client.flush();
  const [login, known, unknown] = environment.events;
  expect(login).toMatchObject({ type: "identify", userId: "42", traits: { plan: "pro" } });
  expect(known).toMatchObject({ userId: "42", anonymousId: login?.anonymousId });
  expect(unknown?.userId).toBeUndefined();
  expect(unknown?.anonymousId).not.toBe(known?.anonymousId);
  expect(countSessions(environment)).toBe(2);
});

test("a sample has its fraction of the ids, and includes every smaller sample", () => {
  const ids = Array.from({ length: 256 }, (_, i) => i.toString(16).padStart(2, "0").padEnd(24, "7"));
  const getSample = (rate: number) => ids.filter((id) => isInSample(id, rate));
  expect([0, 0.25, 0.5, 1].map((rate) => getSample(rate).length)).toEqual([0, 64, 128, 256]);
  expect(getSample(0.5)).toEqual(expect.arrayContaining(getSample(0.25)));
});
