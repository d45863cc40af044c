import { expect, test, vi } from "vitest";
import { advanceTime, FakeEnvironment, useFakeClock } from "../core/fake-environment.test-helper";
import { startReporting } from "./reports";

useFakeClock();

const config = { indexes: [{ name: "wins", action: "Track", value: "Count" }] };

/** Opens a visible tab that sends page reports. `countWin` adds 1 to its counter "wins". */
async function openReportingTab(environment: FakeEnvironment) {
  const { context } = environment.openTab();
  await advanceTime(0);
  const countAction = startReporting(context);
  return { context, countWin: () => countAction("Track", context.page(), {}) };
}

const listReportedWins = (environment: FakeEnvironment) => environment.events.map((event) => event.properties.wins);

test("a later page sends the counts of a page that crashed while it was visible", async () => {
  const environment = new FakeEnvironment(config);
  const { countWin } = await openReportingTab(environment);
  countWin();
  await advanceTime(6);
  countWin();
  vi.clearAllTimers();
  await advanceTime(600);
  await openReportingTab(environment);
  await advanceTime(2);
  expect(listReportedWins(environment)).toEqual([2]);
});

test("a page that stays visible sends one report, and other pages do not send its checkpoint", async () => {
  const environment = new FakeEnvironment(config);
  const { context, countWin } = await openReportingTab(environment);
  countWin();
  await advanceTime(3600);
  await openReportingTab(environment);
  countWin();
  context.emit("end", undefined);
  await advanceTime(600);
  await openReportingTab(environment);
  await advanceTime(2);
  expect(listReportedWins(environment)).toEqual([2]);
});

test("a page that has a checkpoint sends its report 15 s after it was last hidden", async () => {
  const environment = new FakeEnvironment(config);
  const { context, countWin } = await openReportingTab(environment);
  countWin();
  await advanceTime(60);
  context.emit("hide", undefined);
  await advanceTime(14);
  context.emit("show", undefined);
  await advanceTime(30);
  expect(listReportedWins(environment)).toEqual([]);
  context.emit("hide", undefined);
  await advanceTime(17);
  expect(listReportedWins(environment)).toEqual([1]);
});
