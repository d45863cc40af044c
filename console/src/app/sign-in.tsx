import { useState } from "preact/hooks";
import type { ApiError } from "../api/client";
import { getPastedToken, savePastedToken } from "../api/credentials";
import { ErrorMessage } from "../ui/states";

/** Asks for a Kubernetes token if `error` is an authentication or authorization error, and otherwise offers a retry. */
export function SignIn({ error, onRetry }: { error: ApiError; onRetry: () => void }) {
  const [token, setToken] = useState("");
  const needsToken = error.code === "unauthenticated" || error.code === "forbidden";
  const onSubmit = (event: Event) => {
    event.preventDefault();
    if (needsToken) savePastedToken(token.trim());
    onRetry();
  };
  return (
    <main class="sign-in">
      <form class="card" onSubmit={onSubmit}>
        <img src="assets/icon.svg" alt="" width="40" height="40" />
        <h1>Sign in to Footfall</h1>
        {(!needsToken || getPastedToken()) && <ErrorMessage error={error} />}
        {needsToken && (
          <>
            <p class="muted">
              Run <code>footfall console</code>, or paste a Kubernetes token, such as one from{" "}
              <code>kubectl create token footfall-viewer</code>. It is kept in this tab only.
            </p>
            <label class="field">
              <span>Token</span>
              <input
                type="password"
                autocomplete="off"
                required
                onInput={(event) => setToken(event.currentTarget.value)}
              />
            </label>
          </>
        )}
        <button type="submit" class="button primary">
          {needsToken ? "Sign in" : "Try again"}
        </button>
      </form>
    </main>
  );
}
