// Uses the console as an analyst and as a viewer. It prints, as JSON, the manifests that it copied and the counts that
// the page showed, for TestConsole_AnalystAndViewer to compare with the cluster.
import assert from "node:assert/strict";

// The name of a stored event. The console must show it as text.
const markup = "<img src=x onerror=alert(1)>";

const getField = (page, label) => page.getByLabel(label, { exact: true });
const clickByRole = (page, role, name) => page.getByRole(role, { name, exact: true }).click();
const waitForText = (scope, text) => scope.getByText(text).first().waitFor();

/** Opens link. It appends to violations any script that runs, CSP violation, or request to another origin. */
async function openConsole(context, link, violations) {
  const page = await context.newPage();
  const { origin } = new URL(link);
  page.on("dialog", (dialog) => {
    violations.push(`an alert: ${dialog.message()}`);
    return dialog.dismiss();
  });
  page.on("pageerror", (error) => violations.push(error.message));
  page.on("console", (message) => {
    if (/Content.Security.Policy|Trusted/i.test(message.text())) violations.push(message.text());
  });
  page.on("request", (request) => {
    // A request for /x means that markup was rendered as an image.
    if (!request.url().startsWith(origin) || request.url().endsWith("/x")) violations.push(request.url());
  });
  const response = await page.goto(link);
  assert.match(response.headers()["content-security-policy"], /^default-src 'none'; script-src 'self';/);
  return page;
}

async function copyAsYaml(page, name) {
  await clickByRole(page, "button", "Copy as YAML");
  await getField(page.getByRole("dialog"), "Name").fill(name);
  await clickByRole(page, "button", "Copy");
  await waitForText(page, "Copied");
  const yaml = await page.evaluate(() => navigator.clipboard.readText());
  await page.keyboard.press("Escape");
  return yaml;
}

async function buildFunnel(page) {
  await clickByRole(page, "link", "Funnel");
  await getField(page, "Step 1").fill("Viewed");
  await getField(page, "Step 2").fill("<img");
  await waitForText(page.getByRole("listbox"), markup);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await clickByRole(page, "button", "Add a step");
  await getField(page, "Step 3").fill("Paid");
  await getField(page, "Step 3 where").fill("propertis.a > 1");
  await waitForText(page.getByRole("alert"), "spec.funnel.steps[2].where");
  assert.equal(await getField(page, "Step 3 where").getAttribute("aria-invalid"), "true");
  await getField(page, "Step 3 where").fill("!has(properties.refund)");
  await page.reload();
  const funnel = await copyAsYaml(page, "checkout");
  await waitForText(page.locator(".funnel"), markup);
  const steps = await page.locator("tbody td:nth-child(2)").allInnerTexts();
  return { funnel, steps: steps.join(" ") };
}

async function openPayerProfile(page) {
  await page.getByTitle("Got to Paid", { exact: true }).click();
  await waitForText(page.getByRole("dialog"), "user:12");
  assert.equal(await page.getByRole("dialog").getByRole("link").count(), 13);
  await clickByRole(page, "link", "user:1");
  await waitForText(page.locator("dl"), "9007199254740993");
  await waitForText(page.locator(".event"), markup);
}

/** Builds a segment whose name and expression YAML would both misread without quotes. */
async function buildSegment(page) {
  await clickByRole(page, "link", "Segments");
  await clickByRole(page, "link", "New segment");
  await getField(page, "Condition 1").fill("Paid");
  await getField(page, "Condition 1 test").selectOption("did not");
  await waitForText(page.locator("output"), /^21$/);
  await clickByRole(page, "button", "Add a condition");
  await getField(page, "Condition 2 kind").selectOption("Event");
  await getField(page, "Condition 2").fill(markup);
  await getField(page, "Condition 2").blur();
  return { segment: await copyAsYaml(page, "no"), members: await page.locator("output strong").innerText() };
}

async function checkMarkupIsEscaped(page) {
  await clickByRole(page, "link", "Overview");
  await waitForText(page.getByRole("table"), markup);
  await clickByRole(page, "link", "Live events");
  await waitForText(page.locator(".event"), markup);
  await clickByRole(page, "link", "Trend");
  await getField(page, "Break down by").fill("event");
  await waitForText(page.locator(".legend"), markup);
  await page.locator("canvas").press("ArrowLeft");
  await waitForText(page.getByRole("tooltip"), markup);
  assert.equal(await page.locator("main img").count(), 0);
}

/** Checks the restrictions on a viewer, and returns the credential that the page stored. */
async function checkViewer(page) {
  await waitForText(page, "footfall-viewer");
  await waitForText(page, "rounded down to tens");
  await page.evaluate(() => location.assign("#/people/user%3A1"));
  await waitForText(page, "You may not read people");
  return page.evaluate(() => localStorage.getItem("footfall.credential"));
}

async function signInWithTokens(page, { token, foreignToken }) {
  await getField(page, "Token").fill(foreignToken);
  await clickByRole(page, "button", "Sign in");
  await waitForText(page.getByRole("alert"), "this token may not");
  await getField(page, "Token").fill(token);
  await clickByRole(page, "button", "Sign in");
  await waitForText(page.getByRole("table"), "Viewed");
}

export default async function runScenario(context, inputJson) {
  const input = JSON.parse(inputJson);
  const violations = [];
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const page = await openConsole(context, input.analyst, violations);
  await waitForText(page, "footfall-analyst");
  assert.doesNotMatch(page.url(), /code=/);
  const funnel = await buildFunnel(page);
  await openPayerProfile(page);
  const segment = await buildSegment(page);
  await checkMarkupIsEscaped(page);
  const viewerKey = await checkViewer(await openConsole(context, input.viewer, violations));
  await signInWithTokens(await openConsole(context, input.direct, violations), input);
  assert.deepEqual(violations, []);
  console.log(JSON.stringify({ ...funnel, ...segment, viewerKey }));
}
