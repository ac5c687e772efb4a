// A match in words and three figures.

import { html } from "../vendor/htm-preact.js";
import { number, percent } from "../core/format.js";
import { Side } from "../parts/labels.js";

function hookSentence(match, sides) {
  const [a, b] = [sides.in_query_hook, sides.in_source_hook].map((flags) => flags.includes(true));
  const verb = (b ? match.source_coverage : match.query_coverage) > 0.5 ? "includes" : "lies in";
  return (a || b) && `The match ${verb} the hook of ${a && b ? "both works" : a ? "A" : "B"}.`;
}

/** `sides` may still be on its way. */
export function Findings({ match, sides }) {
  const hook = sides && hookSentence(match, sides);
  return html`
    <section class="card findings" aria-label="Findings">
      <div>
        <p>${match.reason}</p>
        ${hook && html`<p class="in-hook">${hook}</p>`}
      </div>
      ${match.passages.length > 0 && html`
        <dl>
          <div title="The weight of the evidence, in bits"><dt>Score</dt><dd>${number(match.score)}</dd></div>
          <div><dt>Share of <${Side} side="a" /></dt><dd>${percent(match.query_coverage)}</dd></div>
          <div><dt>Share of <${Side} side="b" /></dt><dd>${percent(match.source_coverage)}</dd></div>
        </dl>
      `}
    </section>
  `;
}
