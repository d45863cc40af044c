// Measures the SDK's cost for each action in the page, for BenchmarkDevice. CPU is all the time of the page's main
// thread, sending and handlers included. A call's duration covers queueing, matching, reporting and storage access.
import assert from "node:assert/strict";

/** Runs in the page. No rule's window expires during the run, so the rules soon buffer as many events as they may. */
async function simulateShopper({ actionCount, isOffline }) {
  let seed = 1;
  const nextRandom = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const eventNames = [...Array(6).fill("Product Viewed"), "Searched", "Searched", "Product Added", "Order Completed"];
  const durationsMs = [];
  let handlerCallCount = 0;
  footfall.on("act", () => handlerCallCount++);
  for (let i = 0; i < actionCount; i++) {
    const eventName = eventNames[nextRandom(eventNames.length)];
    const properties = { sku: `sku-${nextRandom(40)}`, category: "phones", price: 19.99 };
    const start = performance.now();
    if (i % 20 === 0) {
      history.pushState(null, "", `/item/${i}`);
    } else {
      footfall.track(eventName, properties);
    }
    durationsMs.push(performance.now() - start);
    if (i % 5 === 0 && !isOffline) await footfall.flush();
  }
  await new Promise((resolve) => setTimeout(resolve, 1000));
  return { durationsMs, handlerCallCount };
}

/** Runs simulateShopper in a new context. It returns the CPU time of an action, and the sorted call durations. */
async function measureRun(browser, siteUrl, actionCount, ruleCount, isOffline) {
  const context = await browser.newContext();
  const page = await context.newPage();
  await page.goto(`${siteUrl}/${ruleCount}`, { waitUntil: "networkidle" });
  await context.setOffline(isOffline);
  const devtools = await context.newCDPSession(page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const { durationsMs, handlerCallCount } = await page.evaluate(simulateShopper, { actionCount, isOffline });
  const { metrics } = await devtools.send("Performance.getMetrics");
  await context.close();
  assert.equal(handlerCallCount > 0, ruleCount > 0, `${handlerCallCount} handler calls with ${ruleCount} rules`);
  const cpuMs = (1000 * metrics.find(({ name }) => name === "TaskDuration").value) / actionCount;
  return { cpuMs, durationsMs: durationsMs.sort((a, b) => a - b) };
}

const printRow = (...cells) => console.log(cells.map((cell) => `${cell}`.padStart(14)).join(""));

export default async function runBenchmark(defaultContext, siteUrl, actionCount, ...ruleCounts) {
  const browser = defaultContext.browser();
  const measure = (ruleCount, isOffline) => measureRun(browser, siteUrl, Number(actionCount), ruleCount, isOffline);
  console.log(`\nMilliseconds for each of ${actionCount} actions, in Chromium ${browser.version()}`);
  printRow("rules", "CPU", "CPU of rules", "median call", "p99 call");

  // This run warms up the browser.
  await measure(ruleCounts.at(-1), false);
  // In the last run the page is offline, so the SDK's queue is soon full.
  const runs = [...ruleCounts.map((ruleCount) => [ruleCount, false]), [ruleCounts[0], true]];
  let baselineCpuMs;
  for (const [ruleCount, isOffline] of runs) {
    const { cpuMs, durationsMs } = await measure(ruleCount, isOffline);
    baselineCpuMs ??= cpuMs;
    const quantiles = [0.5, 0.99].map((q) => durationsMs[Math.floor(q * durationsMs.length)]);
    const cells = [cpuMs, cpuMs - baselineCpuMs, ...quantiles].map((milliseconds) => milliseconds.toFixed(2));
    printRow(isOffline ? `${ruleCount}, offline` : ruleCount, ...cells);
  }
}
