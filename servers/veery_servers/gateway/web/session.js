// Who is signed in. It lasts as long as the tab, and is in no cookie, so no other site can use it.

// `token` is the user's. `operatorToken` may act for anyone: it only changes user and explains.
export const session = JSON.parse(sessionStorage.getItem("veery") ?? "{}");

export function replaceSession(fields) {
  for (const key of Object.keys(session)) delete session[key];
  sessionStorage.setItem("veery", JSON.stringify(Object.assign(session, fields)));
}

// The id of the user whose token it is. The gateway checks the signature; this only reads the claim.
export function userOf(token) {
  try {
    const { sub } = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return sub === "service" ? null : sub;
  } catch {
    return null;
  }
}
