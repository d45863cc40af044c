import type { Store } from "../plugin";
import { ignoreErrors } from "./errors";
import type { KeyValueStorage } from "./platform";

/**
 * Creates a store whose keys in `storage` start with `prefix`. A value is held in memory if `canPersist` is false for
 * its key, or if the write fails.
 */
export function createStore(storage: KeyValueStorage, prefix: string, canPersist: (key: string) => boolean): Store {
  const memory = new Map<string, string>();
  return {
    get: (key) => ignoreErrors(() => JSON.parse(memory.get(key) ?? storage.read(prefix + key) ?? "null") ?? undefined),
    set(key, value) {
      if (value === undefined) {
        memory.delete(key);
        ignoreErrors(() => storage.remove(prefix + key));
        return;
      }
      ignoreErrors(() => {
        const json = JSON.stringify(value);
        memory.set(key, json);
        if (!canPersist(key)) return;
        storage.write(prefix + key, json);
        // A persisted value must be read from storage, where another tab may change it.
        memory.delete(key);
      });
    },
    keys() {
      const persistedKeys = (ignoreErrors(() => storage.keys()) ?? []).filter((key) => key.startsWith(prefix));
      return [...new Set([...memory.keys(), ...persistedKeys.map((key) => key.slice(prefix.length))])];
    },
  };
}
