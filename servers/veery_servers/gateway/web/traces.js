// The list of the latest requests, each with its trace id.

import { fill, h } from "./dom.js";

const KEPT = 40;
const list = h("ol", { tabindex: 0, "aria-label": "Latest requests" });
const note = h(
  "p.faint",
  {},
  "To record these traces, start Veery with ",
  h("code", {}, "--otlp-endpoint"),
  ".",
);

export const requestsPanel = h("section.panel.requests", {}, h("h2", {}, "Requests"), list, note);

export function noteRequest({ name, status, ms, traceId, recorded }) {
  const outcome = h(status < 400 ? "span.faint" : "span.problem", {}, `${status} · ${Math.round(ms)} ms`);
  list.prepend(h("li", {}, h("b", {}, name), outcome, h("code", { title: "Trace id" }, traceId)));
  list.children[KEPT]?.remove();
  if (recorded) fill(note, "Look a trace id up in your collector.");
}
