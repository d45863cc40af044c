import { CircleAlert, Inbox, Lock, type LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { ApiError } from "../api/client";
import type { QueryState } from "../api/query";
import { useCanReadPeople } from "../app/caller";

interface EmptyStateProps {
  title: string;
  Icon?: LucideIcon;
  children?: ComponentChildren;
}

/** The placeholder that explains why there is nothing to show. */
export function EmptyState({ title, Icon = Inbox, children }: EmptyStateProps) {
  return (
    <div class="empty">
      <Icon size={22} />
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Shows the message of a failed API request as an alert. */
export function ErrorMessage({ error }: { error: ApiError }) {
  return (
    <p class="message-box" role="alert">
      <CircleAlert size={16} />
      <span>{error.message}</span>
    </p>
  );
}

/** Shows each warning of a result or of an object, such as a name that has never been seen. */
export function Warnings({ warnings = [] }: { warnings?: (string | { message: string })[] }) {
  const messages = warnings.map((warning) => (typeof warning === "string" ? warning : warning.message));
  return (
    <>
      {messages.map((message) => (
        <p key={message} class="message-box warn">
          <CircleAlert size={16} />
          <span>{message}</span>
        </p>
      ))}
    </>
  );
}

/**
 * Renders the error of `query`, if any, and the result of calling `children` with its data. Before there is any data it
 * shows a loading placeholder. Stale data stays visible but inert, during a new request and after an error.
 */
export function QueryResult<T>({
  query,
  children,
}: {
  query: QueryState<T>;
  children: (data: T) => ComponentChildren;
}) {
  const { data, error, loading } = query;
  return (
    <>
      {error && <ErrorMessage error={error} />}
      {data === undefined ? (
        loading && <div class="skeleton" role="status" aria-label="Loading" aria-busy />
      ) : (
        <div class="stack query-result" aria-busy={loading} inert={loading || !!error}>
          {children(data)}
        </div>
      )}
    </>
  );
}

/** Renders `children` only for a user who may read people, and otherwise names the role that is needed. */
export function RequirePeopleAccess({ children }: { children: ComponentChildren }) {
  if (useCanReadPeople()) return children;
  return (
    <EmptyState title="You may not read people" Icon={Lock}>
      This needs the role <code>footfall-analyst</code>.
    </EmptyState>
  );
}

/** Tells a user who may not read people that the API rounds their counts. For any other user it renders nothing. */
export function RoundingNote() {
  return useCanReadPeople() ? null : (
    <p class="note">Counts are rounded down to tens, because you may not read people.</p>
  );
}
