// Signing in, and changing user. Only a service token can do the second.

import { get, post } from "./api.js";
import { form, h, openDialog } from "./dom.js";
import { avatar, names } from "./people.js";
import { replaceSession, session, userOf } from "./session.js";

// With a service token, `handle` is whom to start as. The accounts that they follow are the other choices.
export async function signIn(token, handle) {
  const id = userOf(token);
  if (id) return replaceSession({ token, user: (await get("GetUser", { id }, { token })).user });
  if (!handle) {
    // It asks for nothing, and fails if the token is no good.
    await post("BatchGetUser", {}, { token });
    return replaceSession({ operatorToken: token, choices: [] });
  }
  const { user } = await get("GetUser", { handle }, { token });
  const { users } = await get("ListRelated", { user_id: user.id, relation: "RELATION_FOLLOWING" }, { token });
  replaceSession({ operatorToken: token, choices: [user, ...users] });
  await become(user);
}

async function become(user) {
  const { token } = await get("CreateToken", { user_id: user.id }, { token: session.operatorToken });
  const known = session.choices.some((each) => each.id === user.id);
  replaceSession({ ...session, token, user, choices: known ? session.choices : [...session.choices, user] });
}

export function welcome(onDone) {
  const token = h("input", { type: "password", "aria-label": "Token", placeholder: "Token", required: true });
  const submit = () => signIn(token.value.trim()).then(onDone);
  const byToken = [
    h("p", {}, "Open the link that ", h("code", {}, "veery up --demo"), " printed, or paste a token."),
    form("row", submit, token, h("button", {}, "Sign in")),
    h("p.faint", {}, h("code", {}, "veery token create HANDLE"), " makes one."),
  ];
  const logo = h("img", { src: "web/logo.svg", alt: "" });
  return h(
    "main.welcome",
    {},
    logo,
    h("h1", {}, "Veery"),
    session.operatorToken ? accounts(onDone) : byToken,
  );
}

export function openAccounts(onDone) {
  const dialog = openDialog(
    "Account",
    accounts(() => (dialog.close(), onDone())),
  );
}

function accounts(onDone) {
  const signOut = h("button.quiet", { onclick: () => (replaceSession({}), onDone()) }, "Sign out");
  if (!session.operatorToken) return h("div.stack", {}, names(session.user), signOut);
  const choice = (user) => {
    const attributes = {
      onclick: () => become(user).then(onDone),
      "aria-current": String(user.id === session.user?.id),
    };
    return h("li", {}, h("button.plain.choice", attributes, avatar(user), names(user)));
  };
  const handle = h("input", { "aria-label": "Handle", placeholder: "Any handle", required: true });
  const byHandle = async () => {
    const fields = { handle: handle.value.trim().replace(/^@/, "") };
    await become((await get("GetUser", fields, { token: session.operatorToken })).user);
    onDone();
  };
  const switcher = form("row", byHandle, handle, h("button", {}, "Switch"));
  return h("div.stack", {}, h("ul", {}, session.choices.map(choice)), switcher, signOut);
}
