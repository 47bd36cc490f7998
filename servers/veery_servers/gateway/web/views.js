// Each view takes the rest of its address and a signal that aborts when it is left, and gives [title, ...content].

import { get, randomHex, watchHome } from "./api.js";
import { composer } from "./composer.js";
import { attempt, fill, form, h, oneAtATime } from "./dom.js";
import { feed } from "./feed.js";
import { avatar, count, followButton, followState, nameOf, names, personRow } from "./people.js";
import { replaceSession, session } from "./session.js";
import { searchLink } from "./tweet.js";

export const views = { following, "for-you": forYou, search, mentions, user, tweet };

async function following(_, signal) {
  const home = await feed("GetHome", {}, "Nothing yet. Post something, or find someone to follow.", signal);
  attempt(() => watchHome(home.firstPage.poll_token, (page) => page.items.forEach(home.addNews), signal));
  return ["Following", composer(), home.element];
}

// Each new walk goes on to other tweets, so coming back from a thread asks for the same one again.
async function forYou(_, signal) {
  const newWalk = () => replaceSession({ ...session, walk: BigInt(`0x${randomHex(7)}`).toString() });
  const element = h("div");
  const suggestion = ({ user, reason }) =>
    personRow(user, followButton(user), h("p.faint", {}, reason?.description));
  const show = async () => {
    const walk = await feed(
      "GetForYou",
      { walk_id: session.walk },
      "You have seen everything for now.",
      signal,
    );
    const suggestions = people("Who to follow", walk.firstPage.who_to_follow.slice(0, 3).map(suggestion));
    if (suggestions)
      (walk.element.querySelectorAll("article")[3] ?? walk.element.lastChild).before(suggestions);
    fill(element, walk.element);
  };
  if (!session.walk) newWalk();
  await show();
  const onclick = oneAtATime(() => (newWalk(), show()));
  return ["For You", h("button.quiet.corner", { onclick }, "Refresh"), element];
}

async function search(query, signal) {
  const input = h("input", {
    type: "search",
    "aria-label": "Search",
    placeholder: "Words, #hashtags, from:handle",
    value: query,
  });
  const box = form(
    "row.search",
    () => (location.hash = searchLink(input.value.trim())),
    input,
    h("button", {}, "Search"),
  );
  if (!query) return ["Search", box, await trendsPanel()];
  const byName = /^@?[\p{L}\p{N}_ ]{1,30}$/u.test(query);
  const found = await attempt(() =>
    Promise.all([
      feed("Search", { query }, "No tweet matches.", signal),
      byName ? get("SearchUsers", { prefix: query.replace(/^@/, ""), limit: 3 }, { signal }) : { users: [] },
    ]),
  );
  return [
    "Search",
    box,
    found && [
      people(
        "People",
        found[1].users.map((each) => personRow(each)),
      ),
      found[0].element,
    ],
  ];
}

async function mentions(_, signal) {
  return ["Mentions", (await feed("GetMentions", {}, "Nobody has mentioned you yet.", signal)).element];
}

async function user(id, signal) {
  const { user } = await get("GetUser", { id }, { signal });
  const empty = user.protected ? "Only approved followers see these tweets." : "No tweets yet.";
  const [tweets, state] = await Promise.all([
    feed("GetUserTimeline", { author_id: id }, empty, signal),
    id !== session.user.id && followState(user),
  ]);
  const counts = h("p.faint");
  const figure = (number, noun) => h("span", {}, h("b", {}, count(number)), ` ${noun}`);
  const showCounts = ({ following_count, follower_count }) =>
    fill(
      counts,
      figure(following_count, "following"),
      figure(follower_count, follower_count === "1" ? "follower" : "followers"),
    );
  const recount = async () => showCounts((await get("GetUser", { id })).user);
  const about = h("div.body", {}, names(user), showCounts(user));
  return [
    nameOf(user),
    h("section.profile", {}, avatar(user), about, state && followButton(user, state, recount)),
    tweets.element,
  ];
}

async function tweet(id, signal) {
  const thread = h("div.conversation");
  const show = async () => {
    fill(thread, (await feed("GetConversation", { tweet_id: id, page_size: 200 }, "", signal)).element);
    thread.querySelector(`[data-tweet="${CSS.escape(id)}"]`)?.setAttribute("aria-current", "true");
  };
  await show();
  document.addEventListener("posted", () => attempt(show), { signal });
  return ["Thread", thread, composer({ replyTo: id })];
}

function people(title, rows) {
  return rows.length > 0 && h("section.people", {}, h("h2", {}, title), h("ul", {}, rows));
}

export async function trendsPanel() {
  const { trends } = await get("GetTrends", { limit: 5 });
  const row = ({ hashtag, authors }) => {
    const people = h("span.faint", {}, `${count(authors)} accounts in the last hour`);
    return h("li", {}, h("a", { href: searchLink(`#${hashtag}`) }, h("b", {}, `#${hashtag}`), people));
  };
  const list = trends.length ? h("ol", {}, trends.map(row)) : h("p.faint", {}, "Nothing is trending.");
  return h("section.panel.trends", {}, h("h2", {}, "Trends"), list);
}
