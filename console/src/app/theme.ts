import { createContext } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";

const storageKey = "footfall.theme";
const darkSchemeQuery = matchMedia("(prefers-color-scheme: dark)");
/** Returns the theme that the user has saved, or else the system's. */
const getPreferredTheme = () => localStorage.getItem(storageKey) ?? (darkSchemeQuery.matches ? "dark" : "light");

/** The current theme, "light" or "dark". Charts read it so that they redraw their canvas when it changes. */
export const ThemeContext = createContext("light");

/**
 * Applies the theme to the document. It returns the theme, and a function that toggles and saves it. Until the user
 * toggles it, the theme follows the system's setting.
 */
export function useTheme(): [theme: string, toggle: () => void] {
  const [theme, setTheme] = useState(getPreferredTheme);
  useEffect(() => {
    darkSchemeQuery.onchange = () => setTheme(getPreferredTheme());
  }, []);
  useLayoutEffect(() => {
    document.documentElement.style.colorScheme = theme;
  }, [theme]);
  const toggle = () => {
    localStorage.setItem(storageKey, theme === "dark" ? "light" : "dark");
    setTheme(getPreferredTheme());
  };
  return [theme, toggle];
}
