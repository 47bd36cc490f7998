// Why an item is shown. The stages and scores tell of things that a user cannot see, so they take a service token.

import { get } from "./api.js";
import { h, openDialog } from "./dom.js";
import { session } from "./session.js";

const figure = (number) => Number(number.toPrecision(3)).toString();

export async function explain(item) {
  const reason = item.reason && h("p", {}, h("b", {}, item.reason.description));
  if (!session.operatorToken) {
    const origin = item.retweeter
      ? `@${item.retweeter.handle} retweeted it.`
      : `@${item.author.handle} posted it.`;
    const rest = h("p.faint", {}, "Sign in with a service token to see each stage and score.");
    return openDialog("Why this?", reason || h("p", {}, origin), rest);
  }
  const fields = { user_id: session.user.id, tweet_id: item.id, ...(item.reason && { for_you: true }) };
  const { summary, verdicts, score } = await get("Explain", fields, { token: session.operatorToken });
  const known = [session.user, item.author, item.retweeter, item.quoted_author];
  const byHandle = (text) =>
    text.replace(/user (\d+)/g, (words, id) => {
      const user = known.find((each) => each?.id === id);
      return user ? `@${user.handle}` : words;
    });
  const stages = h(
    "ol.verdicts",
    {},
    verdicts.map((each) => verdict(each.stage, each.passed, byHandle(each.detail))),
  );
  openDialog("Why this?", reason, h("p", {}, byHandle(summary)), stages, score && scoreTable(score));
}

function verdict(stage, passed, detail) {
  const mark = h(
    passed ? "span.passed" : "span.problem",
    { role: "img", "aria-label": passed ? "passed" : "failed" },
    passed ? "✓" : "✕",
  );
  return h("li", {}, mark, h("b", {}, stage), h("span.faint", {}, detail));
}

function scoreTable({ total, model, parts, factors }) {
  const row = (name, ...cells) =>
    h(
      "tr",
      {},
      h("th", { scope: "row" }, name),
      cells.map((cell) => h("td", {}, cell)),
    );
  return h(
    "table",
    {},
    h("caption", {}, `Scored by ${model}`),
    parts.map(({ name, value, weight }) =>
      row(name, `${figure(value)} × ${figure(weight)}`, figure(value * weight)),
    ),
    factors.map(({ scorer, value }) => row(scorer, "", `× ${figure(value)}`)),
    row("Score", "", h("b", {}, figure(total))),
  );
}
