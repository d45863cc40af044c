import type { Client } from "../api";
import type { Message, PluginContext } from "../plugin";
import type { ConsentPolicy } from "./consent-policy";
import { catchErrors } from "./errors";
import { getPageProperties } from "./pages";
import type { Recorder } from "./recorder";

/** The methods of `Client` that record an event, or that change who is recorded. */
export type TrackingMethods = Pick<Client, "track" | "page" | "identify" | "reset" | "set" | "consent">;

/**
 * Implements the tracking methods.
 *
 * @param extendSession - Extends the visitor's session from `time`, or starts one if it has expired.
 * @param syncRecording - Starts or stops recording, after a change of consent or of visitor.
 * @param markReset - Makes the site's other subdomains discard the visitor.
 */
export function createTrackingMethods(
  { store, getConfig, whenConfigured, whenRecording, hasConsent, isRecording }: ConsentPolicy,
  context: PluginContext,
  recorder: Recorder,
  extendSession: (time: number) => void,
  syncRecording: (time: number) => void,
  markReset: (time: number) => void,
): TrackingMethods {
  /** An identify call that precedes consent is held in memory, since a site seldom repeats it. */
  let pendingLogin: { userId: string; message: Message } | undefined;

  /** Extends the session, and records `message` on the current page. */
  function recordActivity(message: Message, time: number) {
    extendSession(time);
    recorder.record(message, context.page(), time);
  }

  /** Stores the user id of `pendingLogin` and records its identify event, if there is one and recording is allowed. */
  function recordPendingLogin(time: number) {
    if (!pendingLogin || !isRecording()) return;
    store.set("user", pendingLogin.userId);
    recordActivity(pendingLogin.message, time);
    pendingLogin = undefined;
  }

  return {
    track: catchErrors((event, properties) => {
      if (!event) throw new Error("track needs an event's name");
      const call = deepCopy({ event, properties: { ...properties } });
      whenRecording((time) => {
        recordActivity({ type: "track", ...call }, time);
        context.emit("track", call);
      });
    }),
    page: catchErrors((name, properties) => {
      const customProperties = deepCopy({ ...properties });
      whenRecording((time) =>
        recordActivity(
          { type: "page", name, properties: { ...getPageProperties(context.page()), ...customProperties } },
          time,
        ),
      );
    }),
    identify: catchErrors((userId, traits) => {
      if (!userId && userId !== 0) throw new Error("identify needs a user id");
      const login = deepCopy({ userId: `${userId}`, message: { type: "identify", traits } });
      whenConfigured((time) => {
        pendingLogin = login;
        recordPendingLogin(time);
      });
    }),
    reset: () =>
      whenConfigured((time) => {
        if (hasConsent()) markReset(time);
        recorder.resetVisitor(time);
        pendingLogin = undefined;
        syncRecording(time);
      }),
    set: catchErrors((properties) => {
      const addedProperties = deepCopy({ ...properties });
      whenConfigured(() => {
        recorder.properties = { ...recorder.properties, ...addedProperties };
      });
    }),
    consent: (granted) =>
      whenConfigured((time) => {
        if (granted !== true && hasConsent()) markReset(time);
        // If the config requires consent, denial is the default, so nothing has to be stored for it.
        store.set("consent", granted === true || (getConfig()?.consent ? undefined : false));
        syncRecording(time);
        recordPendingLogin(time);
      }),
  };
}

/** Copies `value` through JSON. A call may be buffered until the config loads, while the page mutates its arguments. */
function deepCopy<T>(value: T): T {
  return JSON.parse(JSON.stringify(value));
}
