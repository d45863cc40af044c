import type { Client } from "@footfall/browser";

const before = Object.keys(globalThis).length;
const { start } = await import("@footfall/browser");
const footfall: Client = start({ key: "web", ingest: "http://127.0.0.1" });
footfall.identify("ann", { plan: "pro" });
// @ts-expect-error: this would pass if the package had no types.
footfall.track(42);
await footfall.flush();
console.log(`rendered with ${Object.keys(globalThis).length - before} new globals`);
