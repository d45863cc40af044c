import type { Properties } from "../api";
import type { Plugin, PluginName } from "../plugin";

/** Persistent strings by key, such as localStorage. Any method may throw. */
export interface KeyValueStorage {
  read(key: string): string | undefined;
  write(key: string, value: string): void;
  remove(key: string): void;
  keys(): string[];
}

/** One string that all subdomains of a site can access. Any method may throw, and a write may be ignored. */
export interface SiteCookie {
  read(): string | undefined;
  /** Sets the cookie to `value`, or deletes it if `value` is undefined. */
  write(value?: string): void;
}

/** What the core needs from its runtime environment. browser/platform.ts implements it, and tests fake it. */
export interface Platform {
  storage: KeyValueStorage;
  cookie?: SiteCookie;
  /** Sends a GET to `url`, or a POST if there is a `body`. A `keepalive` request must outlive the page. */
  request(url: string, body?: string, keepalive?: boolean): Promise<Response>;
  loadPlugin(name: PluginName): Promise<{ default: Plugin }>;
  /** The `context` that is sent with every batch. */
  context: Properties;
  /** The URL of the first page. */
  url: string;
  /** The referrer of the first page. */
  referrer: string;
}
