// This file is apart from parse-body.ts because the core script includes it, and must not include the JSON parser.

/** The size of the largest body that is read. */
export const maxBodyBytes = 256 * 1024;

/** How long a body may take to arrive. */
export const bodyTimeoutMs = 5000;

/**
 * Clones the body of `message` if it may be JSON and can be expected to end. A stream of server-sent events or of JSON
 * lines is neither: its clone would fill memory, and keep the connection open after the page had cancelled it.
 */
export function cloneBody(message: Request | Response): ReadableStream<Uint8Array> | undefined {
  const contentType = message.headers.get("Content-Type") ?? "";
  const contentLength = Number(message.headers.get("Content-Length") ?? NaN);
  // An unknown length is NaN, which is accepted for JSON and rejected for other text.
  const isReadable = /[/+]json\s*(;|$)/i.test(contentType)
    ? !(contentLength > maxBodyBytes)
    : /^text\//i.test(contentType) && contentLength <= maxBodyBytes;
  const clone = isReadable && !message.bodyUsed ? message.clone().body : null;
  // This cancel fails if the clone is being read, in which case its reader has the same timeout.
  if (clone) setTimeout(() => clone.cancel().catch(() => {}), bodyTimeoutMs);
  return clone ?? undefined;
}
