import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Caller } from "../api/types";

/** The signed-in user, with their permissions and the Project's namespace and time zone. */
export const CallerContext = createContext<Caller>({ name: "", permissions: [], namespace: "", timeZone: "UTC" });

export const useCaller = () => useContext(CallerContext);

/**
 * Returns whether the user may see individual people. It only hides controls: the api worker authorizes each request.
 */
export const useCanReadPeople = () => useCaller().permissions.includes("get projects/people");
