// The form that posts a tweet or a reply. Its limits are the server's to enforce.

import { post, randomHex, upload } from "./api.js";
import { fill, form, h, icon } from "./dom.js";
import { avatar } from "./people.js";
import { session } from "./session.js";

export function composer({ replyTo, onPosted = () => {} } = {}) {
  const label = replyTo ? "Your reply" : "What is happening?";
  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && element.requestSubmit();
  const text = h("textarea", { "aria-label": label, placeholder: label, rows: 2, dir: "auto", onkeydown });
  const files = attachments();
  // The same draft keeps its key, so sending it again after a lost answer posts it once.
  let sent = {};
  const submit = async () => {
    const fields = { text: text.value, reply_to_id: replyTo, media_ids: await files.uploaded() };
    const draft = JSON.stringify(fields);
    if (sent.draft !== draft) sent = { draft, key: randomHex(16) };
    const { tweet } = await post("Post", fields, { key: sent.key });
    sent = {};
    text.value = "";
    files.clear();
    document.dispatchEvent(new CustomEvent("posted", { detail: tweet }));
    onPosted();
  };
  const send = h("button", {}, replyTo ? "Reply" : "Post");
  const body = h("div.body", {}, text, files.list, h("div.tools", {}, files.chooser, send));
  const element = form("composer", submit, avatar(session.user), body);
  return element;
}

// Files are uploaded when the tweet is sent, since their descriptions go with them.
function attachments() {
  const list = h("div");
  const uploaders = new WeakMap();
  const add = (file) => {
    let uploaded;
    const oninput = () => (uploaded = null);
    const alt = h("input", {
      "aria-label": `Description of ${file.name}`,
      placeholder: "Describe it",
      oninput,
    });
    const onclick = () => (row.remove(), choose.focus());
    const remove = h(
      "button.plain",
      { type: "button", "aria-label": `Remove ${file.name}`, onclick },
      icon("close"),
    );
    const row = h("div.row.attached", {}, h("span.faint", {}, file.name), alt, remove);
    uploaders.set(row, async () => (uploaded ??= await upload(file, alt.value)).id);
    list.append(row);
    alt.focus();
  };
  const onchange = () => {
    Array.from(picker.files).forEach(add);
    picker.value = "";
  };
  const picker = h("input", {
    type: "file",
    accept: "image/*,video/*",
    multiple: true,
    hidden: true,
    onchange,
  });
  const button = { type: "button", "aria-label": "Add an image or video", onclick: () => picker.click() };
  const choose = h("button.plain", button, icon("image"));
  return {
    list,
    chooser: [picker, choose],
    uploaded: () => Promise.all(Array.from(list.children, (row) => uploaders.get(row)())),
    clear: () => fill(list),
  };
}
