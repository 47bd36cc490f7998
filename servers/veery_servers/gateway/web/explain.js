// Why an item is shown. Its stages and scores tell of what a user cannot see, and so take a service token.

import { get } from "./api.js";
import { h, openDialog } from "./dom.js";
import { session } from "./session.js";

const figure = (number) => Number(number.toPrecision(3)).toString();

export async function explain(item) {
  const { reason, retweeter, author } = item;
  const origin = retweeter ? `@${retweeter.handle} retweeted it` : `@${author.handle} posted it`;
  const lead = h("p", {}, h("b", {}, reason?.description || origin));
  const rest = session.operatorToken
    ? await stagesAndScore(item)
    : h("p.faint", {}, "Sign in with a service token to see each stage and score.");
  openDialog("Why this?", lead, rest);
}

async function stagesAndScore(item) {
  const fields = { user_id: session.user.id, tweet_id: item.id, for_you: Boolean(item.reason) };
  const { summary, verdicts, score } = await get("Explain", fields, { token: session.operatorToken });
  // For You is explained as if it began now, and would then leave out what is on this very page.
  const stages = verdicts.filter((each) => each.stage !== "served");
  const rows = stages.map(({ stage, passed, detail }) => verdict(stage, passed, withHandles(detail, item)));
  const source = item.reason?.source && h("p.faint", {}, `Source: ${item.reason.source}`);
  return [
    source || h("p", {}, withHandles(summary, item)),
    h("ol.verdicts", {}, rows),
    score && table(score),
  ];
}

function withHandles(text, { author, retweeter, quoted_author }) {
  return text.replace(/user (\d+)/g, (words, id) => {
    const user = [session.user, author, retweeter, quoted_author].find((each) => each?.id === id);
    return user ? `@${user.handle}` : words;
  });
}

function verdict(stage, passed, detail) {
  const meaning = { role: "img", "aria-label": passed ? "passed" : "failed" };
  const mark = passed ? h("span.passed", meaning, "✓") : h("span.problem", meaning, "✕");
  return h("li", {}, mark, h("b", {}, stage), detail && h("span.faint", {}, detail));
}

function table({ total, parts, factors }) {
  const row = (name, how, result) =>
    h("tr", {}, h("th", { scope: "row" }, name), h("td.faint", {}, how), h("td", {}, result));
  const part = ({ name, value, weight }) =>
    row(name, `chance ${figure(value)} × weight ${figure(weight)}`, figure(value * weight));
  const factor = ({ scorer, value }) => row(scorer, "", `× ${figure(value)}`);
  const rows = [parts.filter((each) => each.value).map(part), factors.map(factor)];
  return h("table", {}, rows, row("Score", "", h("b", {}, figure(total))));
}
