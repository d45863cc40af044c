import { Contrast, LogOut } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import { getPastedToken, removePastedToken } from "../api/credentials";
import { IconButton } from "../ui/controls";
import { EmptyState } from "../ui/states";
import { useCaller } from "./caller";
import { CommandPalette } from "./command-palette";
import { buildLink, getRoute } from "./router";
import { menu, views } from "./views";

/** The page layout: the sidebar, and the view for the current route. `hash` is the URL's fragment. */
export function Shell({ hash, toggleTheme }: { hash: string; toggleTheme: () => void }) {
  const caller = useCaller();
  const { view: path, name } = getRoute();
  const view = views.find((view) => view.path === path);
  const mainElement = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = [name, view?.title, caller.namespace, "Footfall"].filter(Boolean).join(" · ");
    // As after a real page load, the next Tab starts at the top of the new view.
    mainElement.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path, name]);

  return (
    <div class="shell">
      <aside class="sidebar">
        <a class="brand" href={buildLink("")}>
          <img src="assets/icon.svg" alt="" width="28" height="28" />
          <strong>Footfall</strong>
          <span class="badge">{caller.namespace}</span>
        </a>
        <CommandPalette />
        <Menu activePath={view?.parentPath ?? path} />
        <footer>
          <div title={caller.name}>
            <strong>{caller.name.replace(/^system:serviceaccount:[^:]+:/, "")}</strong>
            <span class="muted">{caller.timeZone}</span>
          </div>
          <IconButton Icon={Contrast} label="Switch between light and dark" onClick={toggleTheme} />
          {getPastedToken() && <IconButton Icon={LogOut} label="Sign out" onClick={signOut} />}
        </footer>
      </aside>
      <main ref={mainElement} tabIndex={-1}>
        <ErrorBoundary key={`${path}/${name}`} hash={hash}>
          {view ? (
            <view.Page name={name} />
          ) : (
            <EmptyState title="There is no such page">Choose one from the menu.</EmptyState>
          )}
        </ErrorBoundary>
      </main>
    </div>
  );
}

/** Removes the pasted Kubernetes token, and reloads the page. A session key from `footfall console` is kept. */
function signOut() {
  removePastedToken();
  location.reload();
}

/** The navigation links, with the one for `activePath` highlighted. */
function Menu({ activePath }: { activePath: string }) {
  return (
    <nav aria-label="Views">
      {Object.entries(menu).map(([heading, items]) => (
        <section key={heading}>
          <h2>{heading}</h2>
          {items
            .filter((view) => !view.parentPath)
            .map(({ path, title, Icon }) => (
              <a key={path} href={buildLink(path)} aria-current={path === activePath ? "page" : undefined}>
                <Icon size={16} />
                {title}
              </a>
            ))}
        </section>
      ))}
    </nav>
  );
}

/**
 * Catches a view's rendering error, such as invalid JSON in its URL, so that the menu still works. A change of `hash`
 * resets it.
 */
function ErrorBoundary({ hash, children }: { hash: string; children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary((error) => console.error(error));
  useEffect(() => {
    if (error) reset();
  }, [hash]);
  if (!error) return children;
  return (
    <EmptyState title="This page cannot be shown">
      Its link may have been cut short. <a href={buildLink(getRoute().view)}>Start afresh</a>
    </EmptyState>
  );
}
