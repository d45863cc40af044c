import { expect, test } from "vitest";
import type { Config } from "../config";
import { advanceTime, FakeEnvironment, useFakeClock } from "./fake-environment.test-helper";

useFakeClock();

const pageViewConfig: Config = { autocapture: { pageViews: true } };

/** Returns two subdomains that are served `config`. Each has its own storage, and `jar.value` is their cookie. */
function createSite(config: Config = pageViewConfig) {
  const jar: { value?: string } = {};
  const www = new FakeEnvironment(config);
  const app = new FakeEnvironment(config);
  for (const origin of [www, app]) {
    origin.cookie = {
      read: () => jar.value,
      write(value) {
        jar.value = value;
      },
    };
  }
  return { www, app, jar };
}

/** Opens a tab of `origin`, and waits until it has sent its events. */
async function visit(origin: FakeEnvironment) {
  const tab = origin.openTab();
  await advanceTime(2);
  return tab.client;
}

/** Stores `values` in `origin`, as a version of the SDK without the cookie did. */
function storeValues(origin: FakeEnvironment, values: Record<string, unknown>) {
  for (const [key, value] of Object.entries(values)) {
    origin.storedValues.set(`footfall:web:${key}`, JSON.stringify(value));
  }
}

const listStoredKeys = (origin: FakeEnvironment) => [...origin.storedValues.keys()].map((key) => key.split(":")[2]);
/** Returns the ids in the last event that an origin sent. */
const getLastIds = ({ events }: FakeEnvironment) => {
  const { anonymousId, userId, context } = events.at(-1) ?? {};
  return { anonymousId, userId, sessionId: context?.sessionId };
};

test("subdomains share the visitor, the login and the session, also in open tabs", async () => {
  const { www, app } = createSite();
  const wwwClient = await visit(www);
  const appClient = await visit(app);
  appClient.identify("ann");
  await advanceTime(1200);
  appClient.track("Active");
  await advanceTime(1200);
  wwwClient.track("Paid");
  await advanceTime(2);
  const { anonymousId, context } = www.events[0] ?? {};
  const expected = { anonymousId, userId: "ann", sessionId: context?.sessionId };
  expect([getLastIds(www), getLastIds(app)]).toEqual([expected, expected]);
  expect([...www.eventNames, ...app.eventNames]).not.toContain("alias");
});

test("stored ids and queues carry over, and a second visitor id is linked to the first once", async () => {
  const { www, app } = createSite();
  storeValues(www, { visitor: "aa", session: { id: "s1", ends: Date.now() + 60_000 } });
  storeValues(app, { visitor: "bb", user: "ann", "q.1.1.1.9": { message: { event: "Queued", anonymousId: "bb" } } });
  for (const origin of [www, app, app, www]) await visit(origin);
  expect(app.events).toMatchObject([
    { event: "Queued", anonymousId: "bb" },
    { type: "alias", anonymousId: "aa", previousId: "bb" },
    { type: "page" },
    { type: "page" },
  ]);
  const expected = { anonymousId: "aa", userId: "ann", sessionId: "s1" };
  expect([getLastIds(www), getLastIds(app)]).toEqual([expected, expected]);
});

test("a reset applies to every subdomain, and links nothing to the earlier visitor", async () => {
  const { www, app } = createSite({ ...pageViewConfig, rules: [{ name: "r" }] });
  storeValues(www, { visitor: "aa", user: "ann", "rule.r": { fired: [1] } });
  const wwwClient = await visit(www);
  const appClient = await visit(app);
  appClient.reset();
  appClient.track("Logged Out");
  wwwClient.track("Browsed");
  await advanceTime(2);
  expect(getLastIds(www)).toEqual(getLastIds(app));
  expect(getLastIds(www)).toMatchObject({ anonymousId: expect.stringMatching(/^\w{24}$/), userId: undefined });
  expect(www.eventNames).toEqual(["page", "Browsed"]);
  expect(listStoredKeys(www)).not.toContain("rule.r");
});

test("a reset also discards the ids of a subdomain that has not used the cookie yet", async () => {
  const { www, app } = createSite();
  storeValues(www, { visitor: "aa", user: "ann" });
  (await visit(app)).reset();
  await visit(www);
  expect(www.events).toMatchObject([{ type: "page", anonymousId: expect.stringMatching(/^\w{24}$/) }]);
  expect(getLastIds(www).userId).toBeUndefined();
});

test("a cookie that has expired or is corrupt is restored from storage", async () => {
  const { www, app, jar } = createSite();
  await visit(www);
  for (const value of [undefined, "{", "null", "5"]) {
    jar.value = value;
    await visit(www);
  }
  await visit(app);
  expect(new Set([...www.events, ...app.events].map((event) => event.anonymousId)).size).toBe(1);
  expect(www.events).toHaveLength(5);
});

test("required consent precedes the cookie, and its withdrawal stops and clears every subdomain", async () => {
  const { www, app, jar } = createSite({ ...pageViewConfig, consent: true });
  const wwwClient = await visit(www);
  wwwClient.consent(false);
  wwwClient.reset();
  expect([jar.value, listStoredKeys(www)]).toEqual([undefined, []]);
  wwwClient.consent(true);
  const appClient = await visit(app);
  expect(getLastIds(app)).toEqual(getLastIds(www));
  wwwClient.track("Queued");
  appClient.consent(false);
  await advanceTime(2);
  await visit(www);
  expect([www.eventNames, listStoredKeys(www)]).toEqual([["page"], ["resetAt"]]);
  expect(Object.keys(JSON.parse(jar.value ?? ""))).toEqual(["resetAt"]);
});

test("an opt-out holds on every subdomain until consent is granted on any", async () => {
  const { www, app, jar } = createSite();
  (await visit(www)).consent(false);
  const appClient = await visit(app);
  expect([app.posts, JSON.parse(jar.value ?? "")]).toEqual([[], { resetAt: expect.any(Number), consent: false }]);
  appClient.consent(true);
  await visit(www);
  expect(getLastIds(www)).toEqual(getLastIds(app));
  expect(getLastIds(www).anonymousId).not.toBe(www.events[0]?.anonymousId);
});

test("an opt-out that was stored without the cookie takes precedence over the cookie", async () => {
  const { www, app } = createSite();
  storeValues(www, { consent: false });
  (await visit(app)).consent(true);
  await visit(www);
  await visit(app);
  expect([www.eventNames, app.eventNames]).toEqual([[], ["page"]]);
});

test("a config that starts to require consent deletes the cookie", async () => {
  const { www, jar } = createSite();
  await visit(www);
  expect(jar.value).toBeDefined();
  www.config = { consent: true };
  await visit(www);
  expect(jar.value).toBeUndefined();
});

test("the scope Origin keeps subdomains apart, and deletes the cookie", async () => {
  const { www, app, jar } = createSite({ ...pageViewConfig, visitorScope: "Origin" });
  jar.value = '{"visitor":"aa"}';
  (await visit(www)).reset();
  await visit(app);
  expect(jar.value).toBeUndefined();
  expect(new Set(["aa", getLastIds(www).anonymousId, getLastIds(app).anonymousId]).size).toBe(3);
  expect(listStoredKeys(www)).not.toContain("resetAt");
});
