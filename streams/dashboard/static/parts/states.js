// What a view shows in place of its content, or above it.

import { html } from "../vendor/htm-preact.js";
import { shared } from "../core/stored.js";
import { Icon } from "./icons.js";

export const Empty = ({ icon = "inbox", title, children }) => html`
  <div class="empty">
    <${Icon} name=${icon} />
    <h2>${title}</h2>
    ${children}
  </div>
`;

export const Notice = ({ tone = "warn", children }) => html`
  <div class="notice ${tone}" role="alert"><${Icon} name="warning" /><div>${children}</div></div>
`;

/** The latest failure of an action that has no place of its own to show one. */
export const reported = shared("");
export const report = (what, error) => reported.set(`${what} ${error.message}`);

export const Failure = ({ error }) => error && html`<${Notice} tone="bad">${error.message}<//>`;

/** Calls `show` with the data of a `useLoad`, or says why there is none. `missing` heads the answer to a 404. */
export function Loaded({ from, show, missing = "Not found" }) {
  if (from.data) return show(from.data);
  if (!from.error) return html`<div class="loading" role="status"><span class="unseen">Loading</span></div>`;
  const absent = from.error.status === 404;
  return html`
    <div class="card" role="alert">
      <${Empty} icon=${absent ? "search" : "warning"} title=${absent ? missing : "This could not be loaded"}>
        <p>${from.error.message}</p>
        ${!absent && html`<button onClick=${from.reload}>Try again</button>`}
      <//>
    </div>
  `;
}
