import { expect, test, vi } from "vitest";
import { apiPath, readJSONLines } from "./client";

/** Returns a response whose body arrives as `chunks` and then stays open, and a spy for its cancellation. */
function createStreamingResponse(chunks: string[]) {
  const cancel = vi.fn();
  const body = new ReadableStream({
    start(controller) {
      for (const chunk of chunks) controller.enqueue(new TextEncoder().encode(chunk));
    },
    cancel,
  });
  return { response: new Response(body), cancel };
}

test("apiPath encodes each value", () => {
  expect(apiPath`v1/profiles/${"user:a/b"}?event=${"a&b"}`).toBe("v1/profiles/user%3Aa%2Fb?event=a%26b");
});

test("readJSONLines joins a line that spans chunks, and cancels the body when its caller stops", async () => {
  const { response, cancel } = createStreamingResponse(['{"n":1}\n{"n"', ':2}\n{"n":3}\n']);
  const batches = [];
  for await (const batch of readJSONLines(response)) {
    batches.push(batch);
    if (batches.length === 2) break;
  }
  expect(batches).toEqual([[{ n: 1 }], [{ n: 2 }, { n: 3 }]]);
  await vi.waitFor(() => expect(cancel).toHaveBeenCalled());
});
