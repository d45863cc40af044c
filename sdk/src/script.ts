// The entry point of footfall.js. It reads the write key and the ingest URL from its script tag, and sets
// window.footfall.
import type { Client } from "./api";
import { startInBrowser } from "./browser/start";

const global = window as { footfall?: Client };
const scriptTag = document.currentScript as HTMLScriptElement | null;

// A second script tag must not start a second client, which would count everything twice.
if (!global.footfall?.track) {
  const ingest = scriptTag?.src.replace(/\/v1\/footfall\.js.*/, "") ?? "";
  const options = { key: scriptTag?.dataset.key ?? "", ingest, embedded: scriptTag?.hasAttribute("data-embedded") };
  global.footfall = startInBrowser(options, (name) => import(`${ingest}/v1/footfall-${name}.js`));
}
