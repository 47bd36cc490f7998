// A list of items that is read page by page, and can grow at the top.

import { get } from "./api.js";
import { fill, h, oneAtATime } from "./dom.js";
import { itemView } from "./item.js";

const MOST_ITEMS = 500;

export async function feed(rpc, fields, whenEmpty, signal) {
  const list = h("div.items", { "data-empty": whenEmpty });
  const footer = h("div.more");
  const read = async (page_token) => {
    const { page } = await get(rpc, { ...fields, page_token }, { signal });
    const shown = new Set(Array.from(list.children, (each) => each.dataset.id));
    const added = page.items.filter((item) => !shown.has(item.id)).map(itemView);
    list.append(...added);
    if (page_token) added[0]?.focus({ preventScroll: true });
    const onclick = oneAtATime(() => read(page.next_page_token));
    const warning = page.degraded && h("p.faint", {}, "Part of this page could not be read.");
    fill(footer, warning, page.next_page_token && h("button.quiet", { onclick }, "Show more"));
    return page;
  };
  const addNews = (item) => {
    const shown = Array.from(list.children);
    // News can come twice, or be a retweet of what is here.
    if (shown.some((each) => each.dataset.tweet === item.tweet.id)) return;
    const older = shown.find((each) => BigInt(each.dataset.id) < BigInt(item.id));
    list.insertBefore(itemView(item), older ?? null).classList.add("fresh");
    if (list.children.length > MOST_ITEMS) {
      list.lastChild.remove();
      fill(footer, h("p.faint", {}, "Reload the page to go further back."));
    }
  };
  return { firstPage: await read(""), addNews, element: h("div", {}, list, footer) };
}
