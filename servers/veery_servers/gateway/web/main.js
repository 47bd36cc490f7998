// The frame of the page, and which view is in it.

import { attempt, fill, h, icon } from "./dom.js";
import { keysHelp, onKey } from "./keys.js";
import { avatar, names, profileLink } from "./people.js";
import { session } from "./session.js";
import { openAccounts, signIn, welcome } from "./signin.js";
import { requestsPanel } from "./traces.js";
import { trendsPanel, views } from "./views.js";

const app = document.getElementById("app");
const trends = h("div");
let leaving = new AbortController();

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  await useSignInLink();
  if (!session.user) return fill(app, welcome(show));

  const [, name, rest = ""] = location.hash.split("/");
  const heading = h("h1", { tabindex: -1 });
  const main = h("main", {}, heading);
  const aside = h("aside", {}, trends, requestsPanel, keysHelp());
  fill(app, navigation(), main, aside);
  if (name === "requests") return fill(main, fill(heading, "Requests"), requestsPanel).firstChild.focus();
  // They are an extra: the list of requests tells if they failed.
  trends.hidden = name === "search" && !rest;
  if (!trends.hidden)
    trendsPanel().then(
      (panel) => fill(trends, panel),
      () => {},
    );

  const view = Object.hasOwn(views, name) ? views[name] : views.following;
  const [title, ...content] = await (async () => view(decodeURIComponent(rest), signal))().catch(trouble);
  if (signal.aborted) return;
  document.title = `${title} · Veery`;
  fill(main, fill(heading, title), content);
  scrollTo(0, 0);
  ((!rest && main.querySelector("[type=search]")) || heading).focus({ preventScroll: true });
}

// The token is in the fragment, which no server is sent, and leaves the address bar at once.
async function useSignInLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  if (!link.has("token")) return;
  history.replaceState(null, "", "#/following");
  await attempt(() => signIn(link.get("token"), link.get("user")));
}

function trouble(error) {
  return [
    "That did not work",
    h("div.more", {}, h("p.problem", {}, error.message), h("button.quiet", { onclick: show }, "Try again")),
  ];
}

function navigation() {
  const here = location.hash || "#/following";
  const link = (href, symbol, label) => {
    const current = here === href || here.startsWith(`${href}/`);
    return h(
      "a",
      { href, "aria-label": label, "aria-current": current && "page" },
      icon(symbol),
      h("span", {}, label),
    );
  };
  const account = { "aria-label": `Account: @${session.user.handle}`, onclick: () => openAccounts(show) };
  return h(
    "nav",
    {},
    h("div.brand", {}, h("img", { src: "web/logo.svg", alt: "" }), h("span", {}, "Veery")),
    link("#/following", "home", "Following"),
    link("#/for-you", "spark", "For You"),
    link("#/search", "search", "Search"),
    link("#/mentions", "bell", "Mentions"),
    link(profileLink(session.user), "person", "Profile"),
    link("#/requests", "pulse", "Requests"),
    h("button.plain.choice", account, avatar(session.user), names(session.user)),
  );
}

addEventListener("hashchange", show);
addEventListener("keydown", onKey);
show();
