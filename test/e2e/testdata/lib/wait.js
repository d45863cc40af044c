import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const timeoutMs = 90_000;
const pollIntervalMs = 20;

/** Calls condition, which may be async, until it returns a truthy value. It throws after timeoutMs. */
export async function waitUntil(description, condition) {
  const deadline = Date.now() + timeoutMs;
  while (!(await condition())) {
    assert.ok(Date.now() < deadline, `timed out after ${timeoutMs} ms waiting for ${description}`);
    await sleep(pollIntervalMs);
  }
}
