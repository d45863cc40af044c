// Clicks as a visitor, checks that invalid links do not open the element picker, and then picks elements. It prints the
// EventDefinition manifests that it copied.
import assert from "node:assert/strict";

export default async function runScenario(context, link, expiredLink) {
  const siteOrigin = new URL(link).origin;
  await context.grantPermissions(["clipboard-read", "clipboard-write"], { origin: siteOrigin });
  const requestedPaths = [];
  context.on("request", (request) => requestedPaths.push(new URL(request.url()).pathname));
  const openPage = async (url) => {
    const page = await context.newPage();
    await page.goto(url);
    return page;
  };

  const wrongTokenLink = link.replace(/\w+$/, "GUESSED");
  const wrongPortLink = link.replace(/=\d+/, `=${new URL(siteOrigin).port}`);
  for (const url of [`${siteOrigin}/item/2`, expiredLink, wrongTokenLink, wrongPortLink]) {
    const page = await openPage(url);
    await page.click("#add");
    if (url === expiredLink) await page.click("#save");
    await page.evaluate(() => window.footfall.flush());
    assert.equal(await page.locator("footfall-picker").count(), 0, url);
  }
  assert(!requestedPaths.includes("/v1/footfall-picker.js"), "the overlay was loaded without a token");

  const page = await context.newPage();
  const sentBatches = [];
  page.on("request", (request) => {
    if (request.url().endsWith("/v1/batch")) sentBatches.push(request.postData());
  });
  page.on("pageerror", (error) => console.error(error));
  await page.goto(link);
  const manifests = await pickElements(page);
  await page.evaluate(() => window.footfall.flush());
  assert.deepEqual(sentBatches, [], "the SDK sent events while the picker was open");

  const configRequest = page.waitForRequest("**/v1/projects/web/config");
  await page.getByRole("button", { name: "Close the picker" }).click();
  await configRequest;
  assert.equal(await page.locator("footfall-picker").count(), 0);
  console.log(manifests.join("---\n"));
}

/** Picks three elements, and returns their manifests. */
async function pickElements(page) {
  const getButton = (name) => page.getByRole("button", { name, exact: true });
  const waitForText = (selector, text) => page.locator(selector, { hasText: new RegExp(`^${text}$`) }).waitFor();
  const copyManifest = async () => {
    await page.locator(".primary").press("Enter");
    await getButton("Copied").waitFor();
    return page.evaluate(() => navigator.clipboard.readText());
  };
  /** Picks the element repeatedly, until the picker counts the given number of stored clicks. */
  const pickUntilCounted = async (selector, clicks) => {
    const deadline = Date.now() + 90_000;
    do {
      await page.click(selector, { position: { x: 9, y: 9 } });
      await waitForText("#clicks", "\\d+");
    } while (Number(await page.textContent("#clicks")) < clicks && Date.now() < deadline);
    assert.equal(await page.textContent("#clicks"), `${clicks}`);
  };
  const manifests = [];
  await getButton("Pick").waitFor();
  assert(!page.url().includes("footfall-pick"), "the token is still in the URL");

  await pickUntilCounted("#add span", 4);
  await waitForText(".highlight.picked", "4 clicks");
  manifests.push(await copyManifest());
  await getButton("Tighten Path").click();
  await waitForText("#clicks", "3");

  await pickUntilCounted("#save", 1);
  assert.equal(await page.inputValue("#xpath"), "/html/body/main/x-card/#shadow-root/button");
  await waitForText("#matches", "1");
  manifests.push(await copyManifest());

  // Uses only the keyboard to pick a link whose text has HTML, YAML and glob syntax.
  await page.getByText("Teapot").focus();
  for (const key of ["ArrowDown", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  assert.equal(await page.inputValue("#value"), '<img src=x> "5\\*": #1');
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.type("Odd: One");
  await waitForText("#matches", "1");
  manifests.push(await copyManifest());
  while (await page.inputValue("#value")) await getButton("Loosen Text").press("Enter");
  await waitForText("#matches", "3");
  assert.equal(await page.locator(".highlight.match, .highlight.picked").count(), 3);
  await page.fill("#xpath", "//li[2]/a");
  await waitForText("footer .error-message", "spec.web.xpath: .*");
  assert(await page.locator(".primary").isDisabled());
  assert.deepEqual(
    await page.evaluate(() => window.receivedEvents),
    [],
    "the page received input events while the picker was open",
  );

  await getButton("Browse").click();
  await page.getByText("Teapot").click();
  await page.waitForURL("**/item/2");
  await page.evaluate(() => document.querySelector("dialog").showModal());
  await page.locator("dialog .panel").waitFor();
  await page.click("#sold", { force: true });
  assert.equal(await page.inputValue("#event"), "Sold Out Clicked");
  return manifests;
}
