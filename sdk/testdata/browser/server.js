// One loopback server that is both the site and a fake ingest, under every host name.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { text as readBody } from "node:stream/consumers";

const bundle = readFileSync(new URL("../../dist/footfall.js", import.meta.url));

/**
 * Starts the server. `pages` has the HTML that follows the SDK's script tag, by path. The result has the server's
 * port, the config that it serves, the paths that were requested, and the events that it received. /next-path
 * responds with its `nextPath`, by which a test can tell a page where to navigate.
 */
export async function startServer(pages = {}) {
  const state = { config: { autocapture: { pageViews: true } }, paths: [], events: [] };
  const server = createServer(async (request, response) => {
    const path = request.url.split("?")[0];
    state.paths.push(path);
    if (path === "/v1/footfall.js") {
      response.writeHead(200, { "Content-Type": "text/javascript" }).end(bundle);
    } else if (path === "/v1/projects/web/config") {
      response.end(JSON.stringify(state.config));
    } else if (path === "/v1/batch") {
      state.events.push(...JSON.parse(await readBody(request)).batch);
      response.end();
    } else if (path === "/next-path") {
      response.end(state.nextPath);
    } else {
      response.writeHead(200, { "Content-Type": "text/html" });
      response.end(`<!doctype html><script src="/v1/footfall.js" data-key="web"></script>${pages[path] ?? ""}`);
    }
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  state.port = server.address().port;
  return state;
}
