// Converts the bodies of intercepted requests and responses to values that the expressions of indexes (the config's
// counters of actions) can read.
import { fromJavaScript, parseJSON, type Value } from "../expr/value";
import { bodyTimeoutMs, maxBodyBytes } from "./clone-body";

/**
 * Parses `body` as JSON, as form fields, or as the value that the page passed to a native app's bridge function. Binary
 * data gives undefined.
 */
export async function parseBody(body: unknown): Promise<Value> {
  if (body instanceof ReadableStream) return parseJSON(await readStream(body));
  if (body instanceof URLSearchParams || body instanceof FormData) return parseFormFields(body);
  if (body instanceof Blob || body instanceof ArrayBuffer || ArrayBuffer.isView(body)) return undefined;
  return typeof body === "string" ? parseBoundedJSON(body) : fromJavaScript(body);
}

/** Parses `json`, unless it is longer than `maxBodyBytes`. */
export function parseBoundedJSON(json: string): Value {
  return json.length > maxBodyBytes ? undefined : parseJSON(json);
}

/** Returns the string fields of a form or a query as an object. For a repeated key, the last value wins. */
export function parseFormFields(fields: Iterable<[string, unknown]>): Value {
  return new Map([...fields].filter((field): field is [string, string] => typeof field[1] === "string"));
}

/** Returns the content of `stream`, or "" if it fails, or exceeds `maxBodyBytes` or `bodyTimeoutMs`. */
async function readStream(stream: ReadableStream<BufferSource>): Promise<string> {
  let totalBytes = 0;
  const chunks: BufferSource[] = [];
  const sink = new WritableStream<BufferSource>({
    write(chunk) {
      totalBytes += chunk.byteLength;
      if (totalBytes > maxBodyBytes) throw new RangeError("the body is too long");
      chunks.push(chunk);
    },
  });
  // Either limit cancels only the clone, and does not affect the page's own body.
  return stream.pipeTo(sink, { signal: AbortSignal.timeout(bodyTimeoutMs) }).then(
    () => new Blob(chunks).text(),
    () => "",
  );
}
