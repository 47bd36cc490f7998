import { setTimeout as sleep } from "node:timers/promises";

import type { DescMethod } from "@bufbuild/protobuf";
import { MethodOptions_IdempotencyLevel } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";

const ANSWERED_ATTEMPTS = 3;
const FIRST_PAUSE_MS = 20;
const LONGEST_PAUSE_MS = 1000;
// An attempt with less time than this would hide the cause behind DeadlineExceeded.
const SHORTEST_ATTEMPT_MS = 50;
// What Connect makes of a connection that is refused, reset or closed halfway.
const BROKEN = [Code.Unavailable, Code.Aborted, Code.Canceled, Code.Internal];

/** A failure's stable word, such as `HANDLE_TAKEN`. It is empty if no server answered. */
export function reasonOf(error: unknown): string {
  return ConnectError.from(error).metadata.get("error-reason") ?? "";
}

/**
 * A server that cannot be reached is tried until the deadline, since it may be restarting. One that
 * answers that it is unavailable or overloaded is tried three times, when it says to.
 */
export async function withRetries<T>(
  attempt: (leftMs: number) => Promise<T>,
  method: DescMethod,
  timeoutMs: number,
  signal?: AbortSignal,
): Promise<T> {
  const deadline = performance.now() + timeoutMs;
  const repeatable = method.idempotency !== MethodOptions_IdempotencyLevel.IDEMPOTENCY_UNKNOWN;
  for (let attempts = 0, answered = 0; ; attempts++) {
    try {
      // To Connect, 0 means no deadline.
      return await attempt(Math.max(Math.ceil(deadline - performance.now()), 1));
    } catch (thrown) {
      const error = ConnectError.from(thrown);
      const reason = reasonOf(error);
      const transient = reason
        ? (error.code === Code.Unavailable || reason === "OVERLOADED") && ++answered < ANSWERED_ATTEMPTS
        : BROKEN.includes(error.code);
      const backoff = Math.random() * Math.min(FIRST_PAUSE_MS * 2 ** attempts, LONGEST_PAUSE_MS);
      const pause = Number(error.metadata.get("grpc-retry-pushback-ms") ?? backoff);
      const inTime = pause >= 0 && performance.now() + pause + SHORTEST_ATTEMPT_MS < deadline;
      if (!repeatable || !transient || !inTime || signal?.aborted) throw error;
      await sleep(pause, undefined, { signal }).catch(() => {
        throw ConnectError.from(signal?.reason, Code.Canceled);
      });
    }
  }
}
