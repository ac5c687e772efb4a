// Failures that must be seen whichever view is open by then.

import { html } from "../vendor/htm-preact.js";
import { address } from "../core/route.js";
import { forgetFailure, saves } from "../core/saves.js";
import { IconButton } from "./icons.js";
import { wordsFor } from "./labels.js";
import { Notice, reported } from "./states.js";

const Message = ({ onClose, children }) => html`
  <div class="message">
    <${Notice} tone="bad">${children}<//>
    <${IconButton} icon="close" label="Close this message" onClick=${onClose} />
  </div>
`;

export const outcomeOf = ({ unsure }) => (unsure ? "may not have been saved" : "was not saved");

/** The case `openCase` shows its own failure, beside its form. */
export function Messages({ openCase }) {
  const failed = Object.entries(saves.use()).filter(([id, { error }]) => error && id !== openCase);
  const text = reported.use();
  return html`
    <div class="messages">
      ${failed.map(([id, save]) => html`
        <${Message} key=${id} onClose=${() => forgetFailure(id)}>
          Your ${save.change.decision ? `decision “${wordsFor(save.change.decision)}” on` : "reopening of"}${" "}
          <a href=${address("cases", id)}><bdi>${save.title}</bdi></a> ${outcomeOf(save)}. ${save.error.message}
        <//>
      `)}
      ${text && html`<${Message} onClose=${() => reported.set("")}>${text}<//>`}
    </div>
  `;
}
