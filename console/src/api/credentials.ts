// The console authenticates with either a session key from `footfall console`, or a Kubernetes token that the user
// pasted. A session key expires when that command exits, so all tabs share it in localStorage. A token stays valid for
// longer, so it is kept in one tab's sessionStorage.
const storageKey = "footfall.credential";

/** Returns this tab's Kubernetes token, or null if the user has pasted none. */
export const getPastedToken = () => sessionStorage.getItem(storageKey);

/** Returns the bearer token for API requests: the pasted token, or else the session key. */
export const getCredential = () => getPastedToken() ?? localStorage.getItem(storageKey);

export const saveSessionKey = (key: string) => localStorage.setItem(storageKey, key);

export const savePastedToken = (token: string) => sessionStorage.setItem(storageKey, token);

export const removePastedToken = () => sessionStorage.removeItem(storageKey);

/** Removes the one-time login code of `footfall console` from the URL, and returns it, if there is one. */
export function takeLoginCode(): string | undefined {
  const code = location.hash.match(/^#code=(\w+)$/)?.[1];
  if (code) history.replaceState(null, "", "#/");
  return code;
}
