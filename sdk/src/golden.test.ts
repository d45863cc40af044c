// Golden tests for the formats that outlive one version of the SDK: the values in visitors' storage, and the names
// that one bundle uses to call another.
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { tryLoadPicker } from "./browser/picker-loader";
import { createSiteCookie } from "./browser/site-cookie";
import type { Config } from "./config";
import { advanceTime, FakeEnvironment, useFakeClock } from "./core/fake-environment.test-helper";
import { startReporting } from "./indexes/reports";
import { saveSessionToken } from "./picker/session";
import rulesPlugin from "./rules/main";
import type { Rule } from "./rules/plan";

useFakeClock();

const startTime = 1_700_000_000_000;
const keyPrefix = "footfall:web:";

beforeEach(() => {
  vi.setSystemTime(startTime);
  vi.spyOn(Math, "random").mockReturnValue(0.25);
  // The first random id is "01" twelve times, the second "02" twelve times, and so on.
  let idCount = 0;
  vi.spyOn(crypto, "getRandomValues").mockImplementation((bytes) => (bytes as Uint8Array).fill(++idCount) as never);
});
afterEach(() => vi.unstubAllGlobals());

/** Returns the stored JSON of each key that starts with `keyPrefix + prefix`, by key without `keyPrefix`. */
function readStorage(environment: FakeEnvironment, prefix = ""): Record<string, string> {
  const entries = [...environment.storedValues].filter(([key]) => key.startsWith(keyPrefix + prefix));
  return Object.fromEntries(entries.map(([key, json]) => [key.slice(keyPrefix.length), json]));
}

/** Returns an environment that serves `config`, and whose storage holds `values`. */
function createEnvironment(config: Config | undefined, values: Record<string, string> = {}): FakeEnvironment {
  const environment = new FakeEnvironment(config);
  for (const [key, json] of Object.entries(values)) environment.storedValues.set(keyPrefix + key, json);
  return environment;
}

const contextJson =
  '"context":{"sessionId":"020202020202020202020202",' +
  '"page":{"name":"/","path":"/","url":"https://shop.example/","referrer":""}}';

describe("visitor, login, session, consent and config", () => {
  const golden = {
    config: '{"revision":7,"consent":true}',
    consent: "true",
    session: '{"id":"020202020202020202020202","ends":1700001800000}',
    user: '"ann"',
    visitor: '"010101010101010101010101"',
  };

  test("are written", async () => {
    const environment = createEnvironment({ revision: 7, consent: true });
    const { client } = environment.openTab();
    client.consent(true);
    client.identify("ann");
    await client.flush();
    expect(readStorage(environment)).toEqual(golden);
  });

  test("are read", async () => {
    // Use up the ids in `golden`, so that a newly generated id cannot pass for a stored one.
    for (let i = 0; i < 2; i++) crypto.getRandomValues(new Uint8Array(1));
    const environment = createEnvironment(undefined, golden);
    const { client } = environment.openTab();
    client.track("Paid");
    await client.flush();
    expect(environment.events).toMatchObject([
      { anonymousId: "010101010101010101010101", userId: "ann", context: { sessionId: "020202020202020202020202" } },
    ]);
  });

  test("a withdrawn consent is written and read", async () => {
    const environment = createEnvironment({});
    environment.openTab().client.consent(false);
    await advanceTime(0);
    expect(readStorage(environment)).toEqual({ consent: "false" });
    const { client } = environment.openTab();
    client.track("Paid");
    await client.flush();
    expect(environment.events).toEqual([]);
  });
});

describe("the site's cookie", () => {
  const json =
    '{"resetAt":1700000000000,"consent":true,"visitor":"030303030303030303030303","user":"ann",' +
    '"session":{"id":"040404040404040404040404","ends":1700001800000}}';
  const golden = `footfall_web=shop.example|${encodeURIComponent(json)}`;

  /** Returns an environment whose cookie is in `document`. */
  function createSite(document: { cookie: string }): FakeEnvironment {
    vi.stubGlobal("document", document);
    vi.stubGlobal("location", { hostname: "www.shop.example", protocol: "https:" });
    const environment = createEnvironment({});
    environment.cookie = createSiteCookie("web");
    return environment;
  }

  test("is written", async () => {
    const document = { cookie: "" };
    const environment = createSite(document);
    const { client } = environment.openTab();
    client.consent(true);
    client.reset();
    client.identify("ann");
    await client.flush();
    expect(document.cookie).toBe(`${golden};domain=shop.example;path=/;max-age=31536000;samesite=lax;secure`);
    expect(readStorage(environment, "resetAt")).toEqual({ resetAt: "1700000000000" });
  });

  test("is read", async () => {
    const environment = createSite({ cookie: `other=1; ${golden}` });
    const { client } = environment.openTab();
    client.track("Paid");
    await client.flush();
    expect(environment.events).toMatchObject([
      { anonymousId: "030303030303030303030303", userId: "ann", context: { sessionId: "040404040404040404040404" } },
    ]);
  });
});

describe("queue entries", () => {
  const key = "q.1700000000000.1000000000.040404040404040404040404.301";
  const messageJson =
    '{"type":"track","event":"Paid","properties":{"total":5},"messageId":"030303030303030303030303",' +
    `"timestamp":"2023-11-14T22:13:20.000Z","anonymousId":"010101010101010101010101",${contextJson}}`;
  const unsent = `{"message":${messageJson}}`;
  const attempted = `{"message":${messageJson},"firstTried":1700000001000}`;

  test("are written", async () => {
    const environment = createEnvironment({});
    environment.respond = () => new Promise(() => {});
    const { client } = environment.openTab();
    await advanceTime(0);
    client.track("Paid", { total: 5 });
    expect(readStorage(environment, "q.")).toEqual({ [key]: unsent });
    await advanceTime(1);
    expect(readStorage(environment, "q.")).toEqual({ [key]: attempted });
  });

  test.each([
    { name: "unsent", json: unsent, ageHours: 48, expected: [JSON.parse(messageJson)] },
    { name: "attempted recently", json: attempted, ageHours: 1, expected: [JSON.parse(messageJson)] },
    { name: "attempted too long ago", json: attempted, ageHours: 48, expected: [] },
  ])("are read: $name", async ({ json, ageHours, expected }) => {
    vi.setSystemTime(startTime + ageHours * 3_600_000);
    const environment = createEnvironment({}, { [key]: json });
    environment.openTab();
    await advanceTime(0);
    expect(environment.events).toEqual(expected);
  });
});

describe("pending page reports", () => {
  const messageJson =
    '{"type":"track","event":"Page Report","properties":{"visit":0,"wins":1},"messageId":"040404040404040404040404",' +
    `"timestamp":"2023-11-14T22:13:20.000Z","anonymousId":"010101010101010101010101",${contextJson}}`;
  const golden = { "report.030303030303030303030303": `{"due":1700000015000,"messages":[${messageJson}]}` };
  const config = { indexes: [{ name: "wins", action: "Track", value: "Count" }] };

  test("are written", async () => {
    const environment = createEnvironment(config);
    const { context } = environment.openTab();
    await advanceTime(0);
    startReporting(context)("Track", context.page(), {});
    context.emit("hide", undefined);
    expect(readStorage(environment, "report.")).toEqual(golden);
  });

  test("are read", async () => {
    const environment = createEnvironment(config, golden);
    const { context } = environment.openTab();
    await advanceTime(0);
    startReporting(context);
    await advanceTime(14);
    expect(environment.events).toEqual([]);
    await advanceTime(3);
    expect(environment.events).toEqual([JSON.parse(messageJson)]);
  });
});

describe("rule state and pending handler calls", () => {
  const rule: Rule = {
    name: "r",
    version: "v1",
    source: "web",
    since: 0,
    steps: ["a", "b"].map((name) => ({ name, names: [name], min: 1, max: 1 })),
    within: 60_000,
    grace: 0,
    pastLast: true,
    keep: { event: null },
    times: 2,
    per: 3_600_000,
    payload: { first: ["variable", "text", "a.event"] },
    outputs: [{ handler: "h" }],
  };
  const goldenState =
    '{"version":"v1","entries":[{"time":1700000000000,"fits":1,"data":"{\\"event\\":\\"a\\"}"}],' +
    '"count":1,"fired":[1700000000000]}';
  const goldenCalls =
    '[{"id":"ceprule/r/1700000000000.0.0","handler":"h",' +
    '"match":{"rule":"r","payload":{"first":"a"},"at":1700000000000}}]';

  /** Opens a tab that runs `rules` and whose storage holds `values`, and waits until its config has loaded. */
  async function openWithRules(rules: Rule[], values: Record<string, string> = {}) {
    const environment = createEnvironment({ rules }, values);
    environment.plugin = Promise.resolve(rulesPlugin);
    const { client } = environment.openTab();
    await advanceTime(0);
    return { environment, client };
  }

  test("are written", async () => {
    const { environment, client } = await openWithRules([rule]);
    for (const event of ["a", "b", "a"]) client.track(event);
    client.on("h", () => {});
    expect(readStorage(environment)).toMatchObject({ "rule.r": goldenState, calls: goldenCalls, turn: "0.25" });
  });

  test("rule state is read", async () => {
    const { environment, client } = await openWithRules([rule], { "rule.r": goldenState });
    for (const event of ["b", "a", "b"]) client.track(event);
    await client.flush();
    const reports = environment.events.filter(({ event }) => event === "Rule Matched");
    expect(reports.map(({ messageId, properties }) => [messageId, properties])).toEqual([
      ["ceprule/r/1700000000000.1", { rule: "r", outcome: "fired" }],
      ["ceprule/r/1700000000000.2", { rule: "r", outcome: "capped" }],
    ]);
  });

  test("handler calls are read", async () => {
    const { client } = await openWithRules([rule], { calls: goldenCalls });
    const handler = vi.fn();
    client.on("h", handler);
    await advanceTime(1);
    expect(handler.mock.calls).toEqual([[{ rule: "r", payload: { first: "a" }, at: startTime }]]);
  });

  test("an entry at which no match can start is written and read", async () => {
    const key = "rule.r";
    const stepC = { name: "c", names: ["c"], min: 1, max: 1 };
    const { environment, client } = await openWithRules([{ ...rule, pastLast: false, steps: [...rule.steps, stepC] }]);
    for (const event of ["a", "c"]) client.track(event);
    expect(readStorage(environment)[key]).toContain(
      '{"time":1700000000000,"fits":4,"data":"{\\"event\\":\\"c\\"}","done":true}',
    );

    const reopened = await openWithRules([rule], { [key]: goldenState.replace('"fits":1', '"fits":1,"done":true') });
    reopened.client.track("b");
    await reopened.client.flush();
    expect(reopened.environment.eventNames).toEqual(["b"]);
  });

  test("a removed rule keeps only the times that count towards its cap", async () => {
    const { environment } = await openWithRules([], { "rule.r": goldenState });
    expect(readStorage(environment, "rule.")).toEqual({ "rule.r": '{"fired":[1700000000000]}' });
  });
});

describe("the picker's session token", () => {
  test("is written", () => {
    const setItem = vi.fn();
    vi.stubGlobal("sessionStorage", { setItem });
    saveSessionToken("4321.secret");
    expect(setItem.mock.calls).toEqual([["footfall-pick", "4321.secret"]]);
  });

  test("is read", async () => {
    const fetchStub = vi.fn(async () => Response.json({ pickerExpires: 0 }));
    vi.stubGlobal("fetch", fetchStub);
    vi.stubGlobal("addEventListener", () => {});
    vi.stubGlobal("location", { hash: "" });
    vi.stubGlobal("sessionStorage", { "footfall-pick": "4321.secret" });
    await tryLoadPicker({ key: "web", ingest: "https://ingest.example" });
    expect(fetchStub.mock.calls).toMatchObject([
      ["http://127.0.0.1:4321/picker", { headers: { Authorization: "Bearer secret" } }],
    ]);
  });
});

// A cached or long-running core script may load a plugin bundle of a newer version.
test("the members that plugins call keep their names", () => {
  const { context } = createEnvironment({}).openTab();
  expect(Object.keys(context).sort().join(" ")).toBe(
    "call collect config draft emit enqueue ingest key load on page properties recording send store",
  );
  expect(Object.keys(context.store).sort()).toEqual(["get", "keys", "set"]);
});
