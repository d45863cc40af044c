import { useEffect, useState } from "preact/hooks";
import { type ApiError, authEvents, readJSON, sendRequest, toApiError } from "../api/client";
import { saveSessionKey, takeLoginCode } from "../api/credentials";
import type { Caller } from "../api/types";
import { setProjectTimeZone } from "../ui/format";
import { CallerContext } from "./caller";
import { Shell } from "./shell";
import { SignIn } from "./sign-in";
import { ThemeContext, useTheme } from "./theme";

/**
 * Exchanges a login code in the URL for a session key, if there is one, and fetches the signed-in user. It also saves
 * the session key, and sets the time zone in which timestamps are formatted.
 */
async function fetchCaller(): Promise<Caller> {
  const code = takeLoginCode();
  if (code) {
    // An error is ignored: if the code has been used, this browser may already have the session key.
    await sendRequest("session", { body: {}, bearerToken: code })
      .then(readJSON<{ key: string }>)
      .then(
        ({ key }) => saveSessionKey(key),
        () => {},
      );
  }
  const caller = await readJSON<Caller>(await sendRequest("v1/caller"));
  setProjectTimeZone(caller.timeZone);
  return caller;
}

/** The root component. It shows the sign-in form until the API accepts a credential, and then the shell. */
export function App() {
  const [theme, toggleTheme] = useTheme();
  const [{ caller, error }, setSession] = useState<{ caller?: Caller; error?: ApiError }>({});
  const [hash, setHash] = useState(location.hash);
  const signIn = () =>
    fetchCaller().then(
      (caller) => setSession({ caller }),
      (cause) => setSession({ error: toApiError(cause) }),
    );

  useEffect(() => {
    signIn();
    addEventListener("hashchange", () => {
      if (location.hash.startsWith("#code=")) signIn();
      else setHash(location.hash);
    });
    authEvents.addEventListener("unauthorized", (event) =>
      setSession((session) => (session.caller ? { error: (event as CustomEvent<ApiError>).detail } : session)),
    );
  }, []);

  if (!caller) return error ? <SignIn error={error} onRetry={signIn} /> : null;
  return (
    <CallerContext.Provider value={caller}>
      <ThemeContext.Provider value={theme}>
        <Shell hash={hash} toggleTheme={toggleTheme} />
      </ThemeContext.Provider>
    </CallerContext.Provider>
  );
}
