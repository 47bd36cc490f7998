// Calls the gateway. Ids stay strings throughout, since a JavaScript number would round them.

import { session } from "./session.js";
import { noteRequest } from "./traces.js";

export function randomHex(bytes) {
  const random = crypto.getRandomValues(new Uint8Array(bytes));
  return Array.from(random, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function failure({ message, reason }) {
  return Object.assign(new Error(message), { reason });
}

// Every request starts a trace of its own.
async function send(name, url, { token = session.token, headers, ...options } = {}) {
  const traceId = randomHex(16);
  const began = performance.now();
  const traceparent = `00-${traceId}-${randomHex(8)}-01`;
  const response = await fetch(url, {
    ...options,
    headers: { authorization: `Bearer ${token}`, traceparent, ...headers },
  }).catch((error) => {
    throw error.name === "AbortError"
      ? error
      : failure({ message: "Veery cannot be reached.", reason: "OFFLINE" });
  });
  const recorded = response.headers.has("trace-id");
  noteRequest({ name, status: response.status, ms: performance.now() - began, traceId, recorded });
  if (response.ok) return response;
  const unexplained = { message: `The gateway answered ${response.status}.`, reason: "UNAVAILABLE" };
  throw failure(await response.json().catch(() => unexplained));
}

export async function get(rpc, fields = {}, options = {}) {
  return (await send(rpc, `rpc/${rpc}?${new URLSearchParams(fields)}`, options)).json();
}

export async function post(rpc, fields, { key = randomHex(16), token } = {}) {
  const headers = { "content-type": "application/json", "idempotency-key": key };
  const options = { method: "POST", token, headers, body: JSON.stringify(fields) };
  return (await send(rpc, `rpc/${rpc}`, options)).json();
}

export async function upload(file, alt_text) {
  return (
    await send("Upload", `media?${new URLSearchParams({ alt_text })}`, { method: "POST", body: file })
  ).json();
}

// Gives `onPage` what is posted after `pollToken`, until `signal` aborts. EventSource cannot send a token.
export async function watchHome(pollToken, onPage, signal) {
  while (!signal.aborted) {
    try {
      // A browser allows a host six connections, so tabs that are out of sight give theirs up.
      if (!document.hidden) {
        const options = { headers: { "last-event-id": pollToken }, signal: whileVisible(signal) };
        for await (const page of eventsOf(await send("WatchHome", "timeline/events", options))) {
          if (page.reason) break;
          pollToken = page.poll_token;
          onPage(page);
        }
      }
    } catch (error) {
      if (error.reason && !["OFFLINE", "UNAVAILABLE", "STOPPING", "OVERLOADED"].includes(error.reason))
        throw error;
    }
    await new Promise((resolve) => setTimeout(resolve, 1000 + 1000 * Math.random()));
  }
}

function whileVisible(signal) {
  const hidden = new AbortController();
  document.addEventListener("visibilitychange", () => hidden.abort(), { once: true, signal });
  return AbortSignal.any([signal, hidden.signal]);
}

async function* eventsOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (unfinished + read.value).split("\n");
    unfinished = lines.pop();
    for (const line of lines) if (line.startsWith("data: ")) yield JSON.parse(line.slice(6));
  }
}
