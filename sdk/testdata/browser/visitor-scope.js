// Checks the SDK's cookie. Each scenario has a site of its own.
import assert from "node:assert/strict";
import { startServer } from "./server.js";

export default async function runScenarios(context) {
  const server = await startServer();
  const page = await context.newPage();

  /** Opens `path` on `host`, calls `action` in the page, and returns the events that are sent as a result. */
  async function visit(host, action, path = "/") {
    const eventCount = server.events.length;
    await page.goto(`http://${host}:${server.port}${path}`);
    if (action) await page.evaluate(action);
    await page.evaluate(() => footfall.flush());
    return server.events.slice(eventCount);
  }
  const listCookies = async (site) => (await context.cookies()).filter(({ domain }) => domain.endsWith(site));

  for (const runScenario of [checkLoginAndReset, checkStoredIds, checkConsent, checkOriginScope]) {
    server.config = { autocapture: { pageViews: true } };
    await runScenario({ server, page, visit, listCookies });
  }
}

const getIds = ({ anonymousId, context }) => [anonymousId, context.sessionId];

async function checkLoginAndReset({ visit, listCookies }) {
  const [landing] = await visit("www.shop.test", undefined, "/sale/1?utm_source=news");
  const [, login] = await visit("eu.app.shop.test", () => footfall.identify("zoë; a=b"));
  assert.deepEqual(getIds(login), getIds(landing));
  const cookies = await listCookies("shop.test");
  assert.deepEqual(
    cookies.map(({ name, domain, path, sameSite }) => [name, domain, path, sameSite]),
    [["footfall_web", ".shop.test", "/", "Lax"]],
  );
  const [known] = await visit("shop.test", () => footfall.reset());
  assert.equal(known.userId, "zoë; a=b");

  const afterReset = await visit("eu.app.shop.test");
  assert.deepEqual(
    afterReset.map(({ type, userId }) => [type, userId]),
    [["page", undefined]],
  );
  assert.notEqual(afterReset[0].anonymousId, landing.anonymousId);
}

async function checkStoredIds({ page, visit }) {
  await page.addInitScript(() => {
    const id = { "www.stored.test": "aa", "app.stored.test": "bb" }[location.hostname];
    if (id) localStorage["footfall:web:visitor"] ??= JSON.stringify(id);
  });
  const events = [...(await visit("www.stored.test")), ...(await visit("app.stored.test"))];
  assert.deepEqual(
    events.map(({ type, anonymousId, previousId }) => [type, anonymousId, previousId]),
    [
      ["page", "aa", undefined],
      ["alias", "aa", "bb"],
      ["page", "aa", undefined],
    ],
  );
}

async function checkConsent({ server, visit, listCookies }) {
  server.config.consent = true;
  assert.deepEqual(await visit("www.consent.test"), []);
  assert.deepEqual(await listCookies("consent.test"), []);
  const [granted] = await visit("www.consent.test", () => footfall.consent(true));
  const [shared] = await visit("app.consent.test");
  assert.deepEqual(getIds(shared), getIds(granted));
  await visit("app.consent.test", () => footfall.consent(false));
  assert.deepEqual(await visit("www.consent.test"), []);
  const [cookie] = await listCookies("consent.test");
  assert.match(decodeURIComponent(cookie.value), /^consent\.test\|\{"resetAt":\d+\}$/);
}

async function checkOriginScope({ server, visit, listCookies }) {
  const [first] = await visit("www.origin.test");
  server.config.visitorScope = "Origin";
  const [second] = await visit("app.origin.test");
  assert.notEqual(second.anonymousId, first.anonymousId);
  assert.deepEqual(await listCookies("origin.test"), []);
}
