// Deciding and reopening a case. Each change names the revision that the reviewer was looking at.

import { html, useLayoutEffect, useRef, useState } from "../vendor/htm-preact.js";
import { api } from "../core/api.js";
import { useAction } from "../core/hooks.js";
import { useShortcuts } from "../core/keys.js";
import { Card } from "../parts/controls.js";
import { Age, DECISIONS, causeOf, wordsFor } from "../parts/labels.js";
import { Failure, Notice } from "../parts/states.js";

const REVIEWER_KEY = "melstream.reviewer";
const CONFLICT = 409;

const Author = ({ entry }) => html`<bdi>${entry.reviewer || "The monitor"}</bdi>`;

export const History = ({ entries }) => html`
  <${Card} title="History">
    <ol class="history">
      ${entries.toReversed().map((entry) => html`
        <li>
          <strong>${wordsFor(entry.action)}</strong>
          <div class="muted small"><${Author} entry=${entry} /> · <${Age} time=${entry.at} /></div>
          ${entry.note && html`<p class="note" dir="auto">${entry.note}</p>`}
        </li>
      `)}
    </ol>
  <//>
`;

const Choices = ({ choice, onChoose }) => html`
  <fieldset class="choices">
    <legend class="unseen">Decision</legend>
    ${Object.entries(DECISIONS).map(([name, [label, meaning]], index) => html`
      <label title=${meaning}>
        <input
          type="radio" name="decision" value=${name} required checked=${name === choice}
          onChange=${() => onChoose(name)}
        />
        ${label}<kbd class="push" aria-hidden="true">${index + 1}</kbd>
      </label>
    `)}
  </fieldset>
  <p class="muted small meaning">
    ${DECISIONS[choice]?.[1] ?? "Any decision but Confirmed lifts this alert from the upload. It can be reopened."}
  </p>
`;

/** `onChange` loads the case again. `children` are shown once it is no longer open. */
export function Decision({ alert, session, onChange, children }) {
  const [choice, setChoice] = useState();
  const [note, setNote] = useState("");
  const [reviewer, setReviewer] = useState(localStorage.getItem(REVIEWER_KEY) ?? "");
  const [seenRevision, setSeenRevision] = useState(alert.revision);
  const saving = useAction();
  const form = useRef();
  const [open, reopenable] = [alert.status === "open", Boolean(alert.decision) && alert.status !== "resolved"];
  const changedByOthers = alert.revision > seenRevision && !saving.busy;
  // Until a colleague's change is acknowledged, a keystroke meant for the old form must not undo it.
  const blocked = saving.busy || changedByOthers;
  const latest = alert.history.at(-1);

  // A half-made decision was about the case as it stood, so it must not ride on somebody else's change.
  useLayoutEffect(() => setChoice(undefined), [alert.revision]);

  function save(event) {
    event.preventDefault();
    if (blocked) return;
    localStorage.setItem(REVIEWER_KEY, reviewer);
    const change = { revision: alert.revision, reviewer, note };
    saving.run(async () => {
      try {
        const saved = await (open
          ? api.decide(alert.id, { ...change, decision: choice })
          : api.reopen(alert.id, change));
        setSeenRevision(saved.revision);
        setNote("");
        document.activeElement.blur();
      } finally {
        await onChange();
      }
    });
  }
  function acknowledge() {
    setSeenRevision(alert.revision);
    saving.reset();
  }
  function choose(name) {
    setChoice(name);
    form.current.querySelector(`[value=${name}]`).focus();
  }
  useShortcuts("Decision", {
    ...(open &&
      Object.fromEntries(
        Object.keys(DECISIONS).map((name, index) => [index + 1, [`${wordsFor(name)}, then Enter`, () => choose(name)]]),
      )),
    ...(reopenable && { r: ["Reopen, then Enter", () => form.current.elements.save.focus()] }),
    ...((open || reopenable) && { n: ["Write a note; Ctrl+Enter saves", () => form.current.elements.note.focus()] }),
  });
  const submitOnCtrlEnter = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.current.requestSubmit();

  const refused = changedByOthers && saving.error?.status === CONFLICT;
  return html`
    <${Card} title="Decision">
      ${changedByOthers && html`
        <${Notice}>
          <strong><${Author} entry=${latest} /></strong> changed this case while you had it open: ${wordsFor(latest.action)}.
          ${refused && " Your change was not saved."}
          <div><button onClick=${acknowledge}>I have seen it</button></div>
        <//>
      `}
      ${!open && html`
        <div class="standing" role="status">
          <strong>${wordsFor(causeOf(alert))}</strong>
          <p class="muted">
            ${alert.status === "confirmed" ? "The upload stays flagged." : "This alert no longer holds the upload."}
          </p>
        </div>
        ${children}
      `}
      ${(open || reopenable) && html`
        <form key="form" class="stack tight" ref=${form} onSubmit=${save} onKeyDown=${submitOnCtrlEnter}>
          ${open && html`<${Choices} choice=${choice} onChoose=${setChoice} />`}
          <textarea
            name="note" aria-label="Note" placeholder=${open ? "Note (optional)" : "Why reopen it? (optional)"}
            rows="2" dir="auto" value=${note} onInput=${(event) => setNote(event.target.value)}
          />
          ${!session.name && html`
            <input
              aria-label="Your name" placeholder="Your name" required pattern=".*\\S.*" autocomplete="name"
              value=${reviewer} onInput=${(event) => setReviewer(event.target.value)}
            />
          `}
          ${!refused && html`<${Failure} error=${saving.error} />`}
          <button key=${alert.revision} name="save" class=${open ? "primary" : ""} disabled=${blocked}>
            ${open ? "Record decision" : "Reopen"}
          </button>
        </form>
      `}
    <//>
  `;
}
