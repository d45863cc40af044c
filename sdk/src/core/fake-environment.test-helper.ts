import { afterEach, beforeEach, vi } from "vitest";
import type { Config } from "../config";
import type { Plugin } from "../plugin";
import { type Core, createCore } from "./core";
import type { KeyValueStorage, SiteCookie } from "./platform";

/** An event, as ingest receives it. */
export interface ReceivedEvent {
  type: string;
  event?: string;
  messageId: string;
  timestamp: string;
  anonymousId: string;
  userId?: string;
  previousId?: string;
  properties: Record<string, unknown>;
  context: { sessionId: string; page: Record<string, string>; droppedEvents?: Record<string, number> };
}

/** A browser's storage and an ingest service, both in memory, which any number of tabs can share. */
export class FakeEnvironment {
  storedValues = new Map<string, string>();
  storage: KeyValueStorage = {
    read: (key) => this.storedValues.get(key),
    write: (key, value) => this.storedValues.set(key, value),
    remove: (key) => this.storedValues.delete(key),
    keys: () => [...this.storedValues.keys()],
  };
  /** The cookie that this origin shares with the other subdomains of its site, if it has any. */
  cookie: SiteCookie | undefined;
  /** The config that ingest serves. While it is undefined, requests for it fail. */
  config: Config | undefined;
  /** Produces ingest's response to each batch. */
  respond = async () => new Response();
  /** The result of loading any plugin. */
  plugin: Promise<Plugin> = Promise.resolve(() => {});
  /** Every batch request so far. `ok` is set when the response arrives. */
  posts: { sentAt: string; batch: ReceivedEvent[]; bytes: number; keepalive?: boolean; ok?: boolean }[] = [];

  constructor(config?: Config) {
    this.config = config;
  }

  /** The events that ingest has accepted, duplicates included. */
  get events(): ReceivedEvent[] {
    return this.posts.filter((post) => post.ok).flatMap((post) => post.batch);
  }

  /** The name of each of `events`, or its type if it has no name. */
  get eventNames(): string[] {
    return this.events.map(({ type, event }) => event ?? type);
  }

  /**
   * Starts an instance of the SDK at `path` of https://shop.example. If `embedded` is true, the SDK treats the page as
   * an app's web view, in which the session times out sooner while the page is hidden.
   */
  openTab(path = "/", embedded = false): Core {
    const core = createCore(
      { key: "web", ingest: "https://ingest.example", embedded },
      {
        storage: this.storage,
        cookie: this.cookie,
        request: (_, body, keepalive) => (body ? this.receiveBatch(body, keepalive) : this.serveConfig()),
        loadPlugin: async () => ({ default: await this.plugin }),
        context: {},
        url: `https://shop.example${path}`,
        referrer: "",
      },
    );
    core.start();
    return core;
  }

  private async serveConfig() {
    if (!this.config) throw new TypeError("the network is down");
    return Response.json(this.config);
  }

  private async receiveBatch(body: string, keepalive?: boolean) {
    const post = { ...JSON.parse(body), bytes: new TextEncoder().encode(body).length, keepalive };
    this.posts.push(post);
    const response = await this.respond();
    post.ok = response.ok;
    return response;
  }
}

/**
 * Gives each test of the calling file fake timers. It also silences console.warn, by replacing it with a spy that
 * records its calls and prints nothing. The real timers and all mocked functions are restored after each test.
 */
export function useFakeClock(): void {
  beforeEach(() => {
    vi.useFakeTimers();
    vi.spyOn(console, "warn").mockImplementation(() => {});
  });
  afterEach(() => {
    vi.useRealTimers();
    vi.restoreAllMocks();
  });
}

/** Advances the fake clock by `seconds`, and runs the timers and promises that become due. */
export async function advanceTime(seconds: number): Promise<void> {
  await vi.advanceTimersByTimeAsync(seconds * 1000);
}
