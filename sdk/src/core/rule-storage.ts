// Device rules run in a plugin. The core deletes their stored state, because the plugin does not load for a config that
// has no rules.
import type { Config } from "../config";
import type { Store } from "../plugin";

/** A rule's buffered events and match counts are stored under this prefix and the rule's name. */
export const ruleKeyPrefix = "rule.";

/**
 * Deletes the stored state of the rules that are not in `config`. It keeps `fired`, the times at which a rule ran its
 * outputs, so that a frequency cap still holds after a rule is suspended and resumed.
 */
export function deleteStaleRuleState(store: Store, config?: Config): void {
  for (const key of store.keys()) {
    if (!key.startsWith(ruleKeyPrefix) || config?.rules?.some(({ name }) => key === ruleKeyPrefix + name)) continue;
    const fired = store.get<{ fired?: number[] }>(key)?.fired;
    store.set(key, fired?.length ? { fired } : undefined);
  }
}
