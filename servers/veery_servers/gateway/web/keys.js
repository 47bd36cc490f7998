// Shortcuts. Everything that they do can also be reached with Tab and Enter.

import { h } from "./dom.js";

export function keysHelp() {
  const keys = {
    j: "next",
    k: "previous",
    l: "like",
    t: "retweet",
    r: "reply",
    w: "why",
    n: "post",
    "/": "search",
  };
  const entry = ([key, does]) => h("li", {}, h("kbd", {}, key), ` ${does}`);
  return h("ul.faint.keys", { "aria-label": "Shortcuts" }, Object.entries(keys).map(entry));
}

export function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
  if (event.target.matches("input, textarea")) {
    if (event.key === "Escape") document.querySelector("h1").focus();
    return;
  }
  const item = event.target.closest("article");
  const items = Array.from(document.querySelectorAll("article"));
  const act = {
    j: () => items[items.indexOf(item) + 1]?.focus(),
    k: () => items[items.indexOf(item) - 1]?.focus(),
    n: () => document.querySelector("main textarea")?.focus(),
    "/": () => (location.hash = "#/search"),
    Enter: event.target === item && (() => item.querySelector(".thread").click()),
  }[event.key];
  const button = item?.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!act && !button) return;
  event.preventDefault();
  if (act) act();
  else button.click();
}
