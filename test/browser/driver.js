// Usage: node driver.js CHROMIUM SCRIPT [ARG...]
// Runs a test script in a Chromium that can reach only loopback, and fails if a page requested any other host.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const [executablePath, scriptPath, ...args] = process.argv.slice(2);
const { default: runScript, backForwardCache, withoutDevTools } = await import(pathToFileURL(scriptPath));
const chromiumArgs = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  // Ingest classifies the headless user agent as a bot. A context's userAgent option would not apply to the requests
  // of a closing page.
  "--user-agent=Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/150.0.0.0 Safari/537.36",
  // These rules also apply to IP addresses, and to the browser's own requests.
  "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];
const externalUrls = [];

/** Records the URL of a request or WebSocket whose host is not loopback. */
function recordIfExternal(connection) {
  const { protocol, hostname } = new URL(connection.url());
  if (/^(http|ws)/.test(protocol) && !/^(127\.0\.0\.1|localhost|.*\.test)$/.test(hostname)) {
    externalUrls.push(connection.url());
  }
}

/** Runs the script with a Playwright BrowserContext. */
async function runWithPlaywright() {
  const browser = await chromium.launch({
    executablePath,
    // Playwright disables the back/forward cache, because it cannot follow a page into it. A script that needs the
    // cache exports backForwardCache = true.
    ignoreDefaultArgs: backForwardCache ? ["--disable-back-forward-cache"] : [],
    args: chromiumArgs,
  });
  try {
    const context = await browser.newContext();
    context.setDefaultTimeout(90_000);
    // Listeners, unlike context.route, leave CORS preflights to the browser.
    context.on("request", recordIfExternal);
    context.on("page", (page) => page.on("websocket", recordIfExternal));
    await runScript(context, ...args);
  } finally {
    await browser.close();
    if (externalUrls.length > 0) {
      console.error("a page requested hosts other than loopback:", externalUrls);
      process.exitCode = 1;
    }
  }
}

/**
 * Runs the script with a function that opens a URL in a new Chromium, whose pages must then drive themselves. Chromium
 * does not prerender while Playwright is attached, so a script that needs it exports withoutDevTools = true.
 */
async function runWithoutDevTools() {
  const profileDirectory = mkdtempSync(join(tmpdir(), "footfall-chromium-"));
  let child;
  const openUrl = (url) => {
    const launchArgs = ["--headless", "--no-sandbox", "--no-first-run", `--user-data-dir=${profileDirectory}`];
    child = spawn(executablePath, [...chromiumArgs, ...launchArgs, url], { stdio: "ignore", detached: true });
  };
  try {
    await runScript(openUrl, ...args);
  } finally {
    if (child?.exitCode === null) {
      // Chromium's subprocesses write to the profile too, so its whole process group is killed.
      process.kill(-child.pid, "SIGKILL");
      await once(child, "exit");
    }
    rmSync(profileDirectory, { recursive: true, maxRetries: 10 });
  }
}

await (withoutDevTools ? runWithoutDevTools() : runWithPlaywright());
