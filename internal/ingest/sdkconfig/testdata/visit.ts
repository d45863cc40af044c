// Replays the visits on standard input through the SDK's core and its rules plugin, on a fake clock, and prints the
// events that the rules produced. rule_test.go runs it.
import { readFileSync } from "node:fs";
import type { Properties } from "../../../../sdk/src/api";
import type { Config } from "../../../../sdk/src/config";
import { createCore } from "../../../../sdk/src/core/core";
import type { RecordedEvent } from "../../../../sdk/src/plugin";
import rulesPlugin from "../../../../sdk/src/rules/main";

/** One visitor's track calls. With `reload`, the page is closed from the previous event until this one. */
interface Visit {
  config: Config;
  events: { name: string; time: number; properties?: Properties; reload?: boolean }[];
}

let now = 0;
const timers = new Set<{ dueTime: number; callback(): void }>();
Date.now = () => now;
Object.assign(globalThis, {
  setTimeout(callback: () => void, delayMs = 0) {
    const timer = { dueTime: now + Math.max(delayMs, 0), callback };
    timers.add(timer);
    return timer;
  },
  clearTimeout: (timer: never) => timers.delete(timer),
});

/** Advances the fake clock to `time`, and runs the timers that become due, in order. */
function advanceClockTo(time: number) {
  for (;;) {
    const [timer] = [...timers].sort((a, b) => a.dueTime - b.dueTime);
    now = Math.min(timer?.dueTime ?? time, time);
    if (!timer || timer.dueTime > time) return;
    timers.delete(timer);
    timer.callback();
  }
}

/** Returns the events that the rules produced. In each, `after` is the number of track calls that preceded it. */
async function replayVisit({ config, events }: Visit) {
  const storedValues = new Map([["footfall:web:config", JSON.stringify(config)]]);
  const outputEvents: unknown[] = [];
  let trackedCount = 0;
  const enqueue = ({ event, properties, timestamp }: RecordedEvent) =>
    outputEvents.push({ event, properties, time: +timestamp, after: trackedCount });

  async function openPage() {
    timers.clear();
    const core = createCore(
      { key: "web", ingest: "" },
      {
        storage: {
          read: (key) => storedValues.get(key),
          write: (key, value) => storedValues.set(key, value),
          remove: (key) => storedValues.delete(key),
          keys: () => [...storedValues.keys()],
        },
        request: () => new Promise(() => {}),
        loadPlugin: async () => ({ default: (context) => rulesPlugin({ ...context, enqueue }) }),
        context: {},
        url: "https://shop.example/item",
        referrer: "",
      },
    );
    core.start();
    await new Promise(setImmediate);
    return core.client;
  }

  now = 0;
  let client = await openPage();
  for (const { name, time, properties, reload } of events) {
    // No timer runs while the page is closed.
    if (reload) timers.clear();
    advanceClockTo(time);
    if (reload) client = await openPage();
    // A deadline at the event's own time counts as before the event, whether a timer or the event detects it.
    advanceClockTo(time);
    trackedCount++;
    client.track(name, properties);
  }
  advanceClockTo(now + 120_000);
  return outputEvents;
}

const results = [];
for (const visit of JSON.parse(readFileSync(0, "utf8"))) results.push(await replayVisit(visit));
console.log(JSON.stringify(results));
