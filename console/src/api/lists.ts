// Hooks that fetch the lists of the Project's objects.
import type { Insight } from "../insights/spec";
import { readJSON } from "./client";
import { type QueryState, useQuery } from "./query";
import type { Dataset, Destination, Rule, Segment, Tag } from "./types";

/** How often the lists that have continuously updated counts are fetched again. */
const countsRefetchIntervalMs = 15_000;

/** Fetches v1/RESOURCE, whose response has the list under the key RESOURCE. */
const useList = <T>(resource: string, refetchIntervalMs?: number): QueryState<T[]> =>
  useQuery(`v1/${resource}`, {
    refetchIntervalMs,
    parse: async (response) => (await readJSON<Record<string, T[]>>(response))[resource] ?? [],
  });

export const useTags = () => useList<Tag>("tags");
export const useSegments = () => useList<Segment>("segments");
export const useInsights = () => useList<Insight>("insights");
export const useDatasets = () => useList<Dataset>("datasets");
export const useRules = () => useList<Rule>("rules", countsRefetchIntervalMs);
export const useDestinations = () => useList<Destination>("destinations", countsRefetchIntervalMs);
