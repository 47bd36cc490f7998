// Builds elements. A string only ever becomes text or an attribute's value, never markup.

export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), (event) => attempt(() => value(event)));
    else if (value !== false) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `web/icons.svg#${name}`);
  return fill(svg, use);
}

export function form(name, submit, ...children) {
  const run = oneAtATime(submit);
  const onsubmit = (event) => {
    event.preventDefault();
    return run();
  };
  return h(`form.${name}`, { onsubmit }, children);
}

// Unlike disabling its button, this leaves the focus where it is.
export function oneAtATime(action) {
  let busy = false;
  return async () => {
    if (busy) return;
    busy = true;
    try {
      await action();
    } finally {
      busy = false;
    }
  };
}

export function openDialog(title, ...children) {
  const close = h("button.plain", { "aria-label": "Close", onclick: () => dialog.close() }, icon("close"));
  const dialog = h(
    "dialog",
    { "aria-label": title, closedby: "any", onclose: () => dialog.remove() },
    h("header", {}, h("h2", {}, title), close),
    children,
    h("p.problem", { role: "alert" }),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

let fading;

export function notify(message) {
  const notice = fill(document.getElementById("notice"), message);
  clearTimeout(fading);
  fading = setTimeout(() => fill(notice), 6000);
}

// Runs an action, and tells the user if it fails.
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    if (error.name === "AbortError") return;
    const inDialog = document.querySelector("dialog[open] .problem");
    if (inDialog) fill(inDialog, error.message);
    else notify(error.message);
    if (!error.reason) throw error;
  }
}
