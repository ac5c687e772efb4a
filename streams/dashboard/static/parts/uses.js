// Every stored work that has a checked file's tune.

import { html, useState } from "../vendor/htm-preact.js";
import { counted, number } from "../core/format.js";
import { Card } from "./controls.js";
import { Age, Name, Owner, Verdict } from "./labels.js";
import { sourceOf } from "./matches.js";

const SHOWN_AT_FIRST = 50;

export function Uses({ uses, selected, addressOf }) {
  const [shown, setShown] = useState(SHOWN_AT_FIRST);
  const total = html`<span class="muted small">${counted(uses.length, "work")}, earliest first</span>`;
  return html`
    <${Card} title="Who has this tune" tools=${total} flush>
      <table class="listing">
        <thead><tr><th>Work</th><th class="narrow right">Score</th><th class="medium">Its verdict</th></tr></thead>
        <tbody>
          ${uses.slice(0, shown).map((use) => html`
            <tr key=${use.work} class=${use.work === selected.work ? "selected" : ""}>
              <td>
                <a class="clip" href=${addressOf(use)}><${Name} work=${sourceOf(use)} /></a>
                <span class="clip muted small"><${Owner} work=${use} />, <${Age} time=${use.received_at} /></span>
              </td>
              <td class="right">${number(use.score)}</td>
              <td><${Verdict} verdict=${use.verdict} /></td>
            </tr>
          `)}
        </tbody>
      </table>
      ${uses.length > shown && html`
        <footer class="pager"><button onClick=${() => setShown(uses.length)}>Show all ${number(uses.length)}</button></footer>
      `}
    <//>
  `;
}
