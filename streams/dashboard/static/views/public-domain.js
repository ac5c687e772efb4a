// Marks a work, or some bars of it, as free for anyone to use.

import { html } from "../vendor/htm-preact.js";
import { api } from "../core/api.js";
import { bars } from "../core/format.js";
import { useAction } from "../core/hooks.js";
import { setParams } from "../core/route.js";
import { barAt, barStart } from "../music/timing.js";
import { Card } from "../parts/controls.js";
import { Failure } from "../parts/states.js";

const lastBar = (roll) => barAt(roll, roll.end_beats - 1e-3);

/** The beats of the bars that the address names, if it names any that the work has. */
export function chosenRange(roll, params) {
  const [first, last] = [Number(params.from), Number(params.to)];
  const valid =
    Number.isInteger(first) && Number.isInteger(last) && first >= 1 && first <= last && last <= lastBar(roll);
  return valid ? [barStart(roll, first), barStart(roll, last + 1)] : undefined;
}

export function PublicDomain({ work, roll, params, onChange }) {
  const saving = useAction();
  const save = (change) => saving.run(() => change().then(onChange));
  const marked = work.public_domain_beats.map(([start, end]) => bars(barAt(roll, start), barAt(roll, end - 1e-3)));

  function markBars(event) {
    event.preventDefault();
    save(() => api.markPublicDomain(work.id, chosenRange(roll, params)).then(() => setParams({ from: "", to: "" })));
  }
  function markWhole() {
    if (confirm("Mark the whole work public domain? Alerts that rest on it alone will be resolved.")) {
      save(() => api.markPublicDomain(work.id));
    }
  }
  const barField = (name, label, min) => html`
    <label class="field">
      ${label}
      <input
        type="number" required min=${min} max=${lastBar(roll)} value=${params[name] ?? ""}
        onInput=${(event) => setParams({ [name]: event.target.value })}
      />
    </label>
  `;
  return html`
    <${Card} title="Public domain">
      ${work.public_domain || marked.length > 0
        ? html`
            <p class="notice good" role="status">
              ${work.public_domain ? "The whole work is marked." : `Marked: ${marked.join(", ")}.`}
            </p>
            <button disabled=${saving.busy} onClick=${() => save(() => api.unmarkPublicDomain(work.id))}>
              Remove all marks
            </button>
          `
        : html`<p class="muted small">Once marked, sharing this music alone raises no alert.</p>`}
      ${!work.public_domain && html`
        <form class="stack tight" onSubmit=${markBars}>
          <div class="pair">${barField("from", "From bar", 1)}${barField("to", "To bar", params.from || 1)}</div>
          <button disabled=${saving.busy || !chosenRange(roll, params)}>Mark these bars</button>
        </form>
        <button disabled=${saving.busy} onClick=${markWhole}>Mark the whole work</button>
      `}
      <${Failure} error=${saving.error} />
    <//>
  `;
}
