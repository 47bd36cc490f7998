// How accounts are shown, and following them.

import { get, post } from "./api.js";
import { fill, h, oneAtATime } from "./dom.js";

export const nameOf = (user) => user.display_name || user.handle;
export const profileLink = (user) => `#/user/${user.id}`;

export function count(number) {
  return new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 }).format(number);
}

export function avatar(user) {
  const [initial] = nameOf(user).replace(/^demo_/, "");
  const element = h("span.avatar", { "aria-hidden": "true" }, initial?.toUpperCase());
  element.style.setProperty("--hue", (BigInt(user.id) * 137n) % 360n);
  return element;
}

export function names(user) {
  return h("span.names", {}, h("bdi", {}, nameOf(user)), " ", h("span.faint", {}, `@${user.handle}`));
}

export function personRow(user, ...more) {
  return h("li.person", {}, h("a", { href: profileLink(user) }, avatar(user), names(user)), more);
}

// `state` is "Follow", "Following" or "Requested".
export function followButton(user, state = "Follow", onChange = () => {}) {
  const show = () => {
    fill(button, state).classList.toggle("quiet", state !== "Follow");
    return button;
  };
  const onclick = oneAtATime(async () => {
    const { pending } = await post(state === "Follow" ? "Follow" : "Unfollow", { other_user_id: user.id });
    state = state !== "Follow" ? "Follow" : pending ? "Requested" : "Following";
    show();
    await onChange();
  });
  const button = h("button", { onclick });
  return show();
}

export async function followState(user) {
  if (await isRelated("RELATION_FOLLOWING", user)) return "Following";
  return user.protected && (await isRelated("RELATION_REQUESTING", user)) ? "Requested" : "Follow";
}

async function isRelated(relation, user) {
  let page_token = "";
  do {
    const page = await get("ListRelated", { relation, page_size: 200, page_token });
    // They come in the order of their ids.
    const reached = page.users.find((each) => BigInt(each.id) >= BigInt(user.id));
    if (reached) return reached.id === user.id;
    page_token = page.next_page_token;
  } while (page_token);
  return false;
}
