import type { Properties } from "../api";
import { toJavaScript } from "../expr/value";
import type { Page } from "../plugin";
import type { Index } from "./definitions";

/** The counts of one page since its last report. */
interface PageCounts {
  page: Page;
  /** The total of each index in billionths, by name. */
  totals: Map<string, bigint>;
}

/** Accumulates the values of indexes (the config's counters of actions) by page, for the lifetime of a document. */
export class IndexCounters {
  readonly #countsByPage = new Map<string, PageCounts>();
  /** The pairs of a Once index and a page that have been counted. `clear` keeps them. */
  readonly #countedOnce = new Set<string>();

  /** The number of pages that have counts to report. */
  get pageCount(): number {
    return this.#countsByPage.size;
  }

  /** Adds `increment` to an index on `page`. An index whose `value` is "Once" is incremented only the first time. */
  add(page: Page, { name, value }: Pick<Index, "name" | "value">, increment: bigint): void {
    if (value === "Once") {
      const key = `${name} ${page.name}`;
      if (this.#countedOnce.has(key)) return;
      this.#countedOnce.add(key);
    }
    const counts = this.#countsByPage.get(page.name) ?? { page, totals: new Map() };
    counts.totals.set(name, (counts.totals.get(name) ?? 0n) + increment);
    this.#countsByPage.set(page.name, counts);
  }

  /**
   * Returns each page that has counts, with the properties of its "Page Report" event: the total of each index by name.
   * The total is 0 for "visit" and for the indexes from `getIndexes`, if they counted nothing.
   */
  buildReports(getIndexes: (page: Page) => Index[]): [Page, Properties][] {
    return [...this.#countsByPage.values()].map(({ page, totals }) => {
      const names = ["visit", ...getIndexes(page).map(({ name }) => name), ...totals.keys()];
      return [page, Object.fromEntries(names.map((name) => [name, toJavaScript(totals.get(name) ?? 0n)]))];
    });
  }

  /** Discards the counts, after they have been reported. */
  clear(): void {
    this.#countsByPage.clear();
  }
}
