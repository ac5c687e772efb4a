// Saving a file. It is fetched first, so that a refusal is shown as a message and never saved in the file's place.

import { html } from "../vendor/htm-preact.js";
import { api } from "../core/api.js";
import { useAction } from "../core/hooks.js";
import { Icon } from "./icons.js";
import { report } from "./states.js";

const KEEP_MS = 60_000; // Some browsers read the file only once the reviewer has chosen where it goes.

async function save(href, upload) {
  const file = await api.download(href, upload);
  const link = Object.assign(document.createElement("a"), { href: URL.createObjectURL(file), download: file.name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), KEEP_MS);
}

/** A link to a download. With `file`, that file is posted to the address. `what` names the download in a failure. */
export function Download({ href, file, what, link, children, ...rest }) {
  const saving = useAction();
  function onClick(event) {
    event.preventDefault();
    if (!saving.busy) saving.run(() => save(href, file).catch((error) => report(`${what} could not be saved.`, error)));
  }
  const content = html`<${Icon} name="download" />${children}`;
  return file
    ? html`<button ref=${link} aria-busy=${saving.busy} onClick=${onClick} ...${rest}>${content}</button>`
    : html`<a class="button" ref=${link} href=${href} aria-busy=${saving.busy} onClick=${onClick} ...${rest}>${content}</a>`;
}
