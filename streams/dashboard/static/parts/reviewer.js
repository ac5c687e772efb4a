// The name under which a change is recorded: that of the sign-in or, where there are no tokens, one that is typed.

import { html, useState } from "../vendor/htm-preact.js";
import { signedInAs } from "../core/api.js";

const REVIEWER_KEY = "melstream.reviewer";

export const knownReviewer = () => signedInAs() || (localStorage.getItem(REVIEWER_KEY) ?? "").trim();

/** The field that asks for the name, if one is needed, and `sign()`, which gives the name and remembers it. */
export function useReviewer() {
  const [typed, setTyped] = useState(localStorage.getItem(REVIEWER_KEY) ?? "");
  function sign() {
    if (!signedInAs()) localStorage.setItem(REVIEWER_KEY, typed);
    return knownReviewer();
  }
  const field = !signedInAs() && html`
    <input
      aria-label="Your name" placeholder="Your name" required pattern=".*\\S.*" autocomplete="name"
      value=${typed} onInput=${(event) => setTyped(event.target.value)}
    />
  `;
  return [field, sign];
}
