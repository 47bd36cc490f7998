// What a tweet says: its author, time, text and media.

import { get } from "./api.js";
import { attempt, fill, h } from "./dom.js";
import { names, profileLink } from "./people.js";

export const threadLink = (tweet) => `#/tweet/${tweet.id}`;
export const searchLink = (query) => `#/search/${encodeURIComponent(query)}`;

export function tweetBody(tweet, author) {
  const time = h(
    "time",
    { datetime: tweet.created_at, title: new Date(tweet.created_at).toLocaleString() },
    age(tweet),
  );
  const byline = h(
    "div.byline",
    {},
    h("a", { href: profileLink(author) }, names(author)),
    h("a.faint.thread", { href: threadLink(tweet), "aria-label": `Thread, ${age(tweet)}` }, time),
    tweet.version > 1 && h("span.faint", {}, "edited"),
  );
  const media =
    tweet.media.length > 0 &&
    h(
      "div.media",
      {},
      tweet.media.map((each) => attachment(each, author)),
    );
  return [byline, h("p.text", { dir: "auto" }, linked(tweet)), media];
}

function age(tweet) {
  const posted = new Date(tweet.created_at);
  const minutes = Math.floor((Date.now() - posted) / 60_000);
  if (minutes < 1) return "now";
  if (minutes < 24 * 60) return minutes < 60 ? `${minutes}m` : `${Math.floor(minutes / 60)}h`;
  return posted.toLocaleDateString(undefined, { dateStyle: "medium" });
}

function linked({ text, entities }) {
  // Entities count code points, and JavaScript's strings do not.
  const points = Array.from(text);
  const pieces = [];
  let done = 0;
  for (const entity of entities) {
    const words = points.slice(entity.start, entity.end).join("");
    const link = linkOf(entity, words);
    pieces.push(points.slice(done, entity.start).join(""), link ? h("a", link, words) : words);
    done = entity.end;
  }
  return [pieces, points.slice(done).join("")];
}

function linkOf({ kind, user_id }, words) {
  if (kind === "ENTITY_KIND_MENTION") return user_id !== "0" && { href: profileLink({ id: user_id }) };
  if (kind !== "ENTITY_KIND_URL") return { href: searchLink(words) };
  return {
    href: /^https?:\/\//i.test(words) ? words : `https://${words}`,
    target: "_blank",
    rel: "noreferrer",
  };
}

function attachment(media, author) {
  const { alt_text, width, height } = media;
  const isVideo = media.content_type.startsWith("video/");
  const element = isVideo
    ? h("video", { controls: true, preload: "none", "aria-label": alt_text, width, height })
    : h("img", { alt: alt_text, loading: "lazy", width, height });
  const link = h("a", { target: "_blank", "aria-label": alt_text || "Image" });
  const load = ({ url, thumbnail_url }) => {
    if (isVideo) return Object.assign(element, { src: url, poster: thumbnail_url });
    element.src = thumbnail_url;
    link.href = url;
  };
  // A tweet's own links work only while it is public.
  if (author.protected) attempt(async () => load((await get("GetMedia", { media_id: media.id })).media));
  else load(media);
  return isVideo ? element : fill(link, element);
}
