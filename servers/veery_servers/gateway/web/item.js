// One entry of a feed, with what can be done to it.

import { post } from "./api.js";
import { composer } from "./composer.js";
import { fill, h, icon, notify, oneAtATime, openDialog } from "./dom.js";
import { explain } from "./explain.js";
import { avatar, count, nameOf } from "./people.js";
import { threadLink, tweetBody } from "./tweet.js";

export function itemView(item) {
  const { tweet, author } = item;
  const open = (event) => {
    if (event.target.closest("a, button, video") || !getSelection().isCollapsed) return;
    location.hash = threadLink(event.target.closest("blockquote") && item.quoted ? item.quoted : tweet);
  };
  const actions = h(
    "div.actions",
    {},
    replyButton(item),
    toggle("retweet", "t", ["Retweet", "Unretweet"], tweet, item.retweeted, tweet.retweet_count),
    toggle("heart", "l", ["Like", "Unlike"], tweet, item.liked, tweet.like_count),
    h(
      "button.plain",
      { "data-key": "w", "aria-label": "Why this?", onclick: () => explain(item) },
      icon("why"),
    ),
  );
  return h(
    "article",
    { tabindex: -1, "data-id": item.id, "data-tweet": tweet.id, onclick: open },
    context(item),
    avatar(author),
    h("div.body", {}, tweetBody(tweet, author), quote(item), actions),
  );
}

function context({ reason, retweeter, tweet }) {
  const line = (symbol, ...words) => h("p.context.faint", {}, icon(symbol), h("span", {}, words));
  if (reason?.description) return line("spark", reason.description);
  if (retweeter) return line("retweet", h("bdi", {}, nameOf(retweeter)), " retweeted");
  return tweet.reply_to_id !== "0" && line("reply", "Reply");
}

function quote({ quoted, quoted_author, quote_unavailable }) {
  if (quote_unavailable) return h("blockquote.faint", {}, "This tweet is not available.");
  return quoted && h("blockquote", {}, tweetBody(quoted, quoted_author));
}

function replyButton({ tweet, author }) {
  let replies = Number(tweet.reply_count);
  const total = h("span", {}, replies && count(replies));
  const onclick = () => {
    const onPosted = () => {
      dialog.close();
      fill(total, count(++replies));
      notify("Your reply was posted.");
    };
    const original = h("blockquote", {}, tweetBody(tweet, author));
    const dialog = openDialog("Reply", original, composer({ replyTo: tweet.id, onPosted }));
    dialog.querySelector("textarea").focus();
  };
  return h("button.plain", { "data-key": "r", "aria-label": "Reply", onclick }, icon("reply"), total);
}

function toggle(symbol, key, [doIt, undoIt], tweet, on, total) {
  const others = Math.max(Number(total) - on, 0);
  const show = () => {
    button.setAttribute("aria-pressed", on);
    return fill(button, icon(symbol), h("span", {}, others + on && count(others + on)));
  };
  const onclick = oneAtATime(async () => {
    await post(on ? undoIt : doIt, { tweet_id: tweet.id });
    on = !on;
    show();
  });
  const button = h(`button.plain.${symbol}`, { "data-key": key, "aria-label": doIt, onclick });
  return show();
}
