// A test site with a strict Content-Security-Policy, and a proxy that records what its pages send to ingest.
import { once } from "node:events";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";

const jsonHeaders = { "Content-Type": "application/json" };

// Every page loads this script directly after the SDK, so it runs before the SDK has fetched its configuration.
const earlyScript = `
  addEventListener("securitypolicyviolation", (event) => { throw new Error(event.violatedDirective); });
  addEventListener("pageshow", (event) => { window.isRestored = event.persisted; });
  window.fetchWithoutCatch = (url) => void fetch(url);
  const query = new URLSearchParams(location.search);
  window.footfall?.set({ case: query.get("case") });
  if (query.has("eager")) window.eagerDraw = fetch("/api/lottery/draw").then((response) => response.json());`;

/** Starts an HTTP server on loopback, and returns its origin. */
async function startServer(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

/** Forwards a request to ingest, and appends a POST body to site.batches. */
async function forwardToIngest(site, ingestUrl, request, response) {
  const body = request.method === "POST" ? await readBody(request) : undefined;
  const headers = { "User-Agent": request.headers["user-agent"], Origin: site.url };
  const upstream = await fetch(ingestUrl + request.url, { method: request.method, body, headers });
  const upstreamBody = await upstream.text();
  if (body) site.batches.push(body);
  const forwardedHeaders = [...upstream.headers].filter(([name]) => /^(content-type|access-control-)/.test(name));
  response.writeHead(upstream.status, Object.fromEntries(forwardedHeaders)).end(upstreamBody);
}

/** Responds with a lottery draw. The query parameters broken, endless and huge select a failure mode. */
function serveApi(site, query, request, response) {
  const drawFields = `"status":${query.get("status") ?? 5},"prize":0.1,"token":"SECRET"`;
  if (query.has("broken")) {
    request.socket.destroy();
  } else if (query.has("endless")) {
    site.openStreamCount++;
    response.on("close", () => site.openStreamCount--);
    response.writeHead(200, { "Content-Type": query.get("endless") }).write(`{${drawFields}}\n`);
  } else if (query.has("huge")) {
    response.writeHead(200, jsonHeaders).end(`{${drawFields},"pad":"${"x".repeat(1e6)}"}`);
  } else {
    response.writeHead(200, jsonHeaders).end(`{${drawFields}}`);
  }
}

/** Responds with a page, which loads the SDK only if the query has a case parameter. */
function servePage(proxyUrl, query, response) {
  const policy = [
    "default-src 'self'",
    `script-src 'self' ${proxyUrl}`,
    `connect-src 'self' ${proxyUrl}`,
    "require-trusted-types-for 'script'",
  ].join("; ");
  const sdkScript = `<script src="${proxyUrl}/v1/footfall.js" data-key="${query.get("key") ?? "shop-web"}"></script>`;
  response.writeHead(200, { "Content-Type": "text/html", "Content-Security-Policy": policy }).end(`<!doctype html>
    ${query.has("case") ? sdkScript : ""} <script src="/early.js"></script>
    <button>Spin</button>
    <a id="same-tab" href="/item/7">Item</a> <a id="new-tab" href="/item/8" target="_blank">Item</a>`);
}

/**
 * Starts the site and the proxy, on separate origins. The result has the site's url, the request bodies sent to ingest
 * in batches, and openStreamCount, the number of endless responses that are still open.
 */
export async function startSite(ingestUrl) {
  const site = { batches: [], openStreamCount: 0 };
  const proxyUrl = await startServer((request, response) => forwardToIngest(site, ingestUrl, request, response));
  site.url = await startServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, site.url);
    if (pathname.startsWith("/api/")) {
      serveApi(site, searchParams, request, response);
    } else if (pathname === "/early.js") {
      response.writeHead(200, { "Content-Type": "text/javascript" }).end(earlyScript);
    } else {
      servePage(proxyUrl, searchParams, response);
    }
  });
  return site;
}
