// The matched passages, as ribbons between the two rolls and as a table.

import { html, useLayoutEffect, useRef } from "../vendor/htm-preact.js";
import { bars, clock, number, percent } from "../core/format.js";
import { Chip, Side } from "../parts/labels.js";
import { beatScale } from "./geometry.js";
import { Clipped } from "./grid.js";
import { isHarmony } from "./harmony.js";

const HEIGHT = 56;
const MIDDLE = HEIGHT / 2;
const LABEL_WIDTH = 14;

const keyChange = ({ transposition_semitones: semitones }) =>
  semitones ? `${semitones > 0 ? "+" : "−"}${Math.abs(semitones)}` : "same";

export function Ribbons({ passages, selected, views, width, onSelect }) {
  const [above, below] = [views.a, views.b].map((view) => beatScale(view, width));
  const middleOf = ({ query }) => above((query.start_beats + query.end_beats) / 2);
  const labels = passages[selected] ? [middleOf(passages[selected])] : [];
  const ribbons = passages.map(({ query, source }, index) => {
    const [a0, a1] = [above(query.start_beats), above(query.end_beats)];
    const [b0, b1] = [below(source.start_beats), below(source.end_beats)];
    const isSelected = index === selected;
    const middle = (a0 + a1) / 2;
    const labelled = isSelected || (a1 - a0 > LABEL_WIDTH && labels.every((at) => Math.abs(middle - at) > 2 * LABEL_WIDTH));
    if (labelled) labels.push(middle);
    return html`
      <g class="ribbon ${isSelected ? "selected" : ""}" onClick=${() => onSelect(index)}>
        <path d="M${a0} 0C${a0} ${MIDDLE} ${b0} ${MIDDLE} ${b0} ${HEIGHT}H${b1}C${b1} ${MIDDLE} ${a1} ${MIDDLE} ${a1} 0z" />
        ${labelled && html`<text x=${middle} y="13" text-anchor="middle">${index + 1}</text>`}
      </g>
    `;
  });
  return html`
    <svg class="ribbons" width=${width} height=${HEIGHT} aria-hidden="true">
      <linearGradient id="a-to-b" x2="0" y2="1"><stop class="side-a" /><stop class="side-b" offset="1" /></linearGradient>
      <${Clipped} width=${width} height=${HEIGHT}>
        ${ribbons.filter((_, index) => index !== selected)} ${ribbons[selected]}
      <//>
    </svg>
  `;
}

const Place = ({ side, span, inHook }) => html`
  <td>
    <div class="nowrap">
      <${Side} side=${side} />${bars(span.start_bar, span.end_bar)}${" "}
      <span class="muted">${clock(span.start_seconds)}–${clock(span.end_seconds)}</span>
    </div>
    <div class="muted small">
      ${span.member && html`<bdi>${span.member}</bdi>: `}<bdi>${span.part}</bdi> ${inHook && html`<${Chip} tone="hook">Hook<//>`}
    </div>
  </td>
`;

const Table = ({ passages, sides, selected, onSelect, table }) => html`
  <table class="passages" ref=${table}>
    <thead>
      <tr>
        <th><span class="unseen">Passage</span></th>
        <th>In <${Side} side="a" /></th>
        <th>In <${Side} side="b" /></th>
        <th class="right">Notes</th>
        <th class="right" title="How alike the pitches are">Pitch</th>
        <th class="right" title="How alike the rhythms are">Rhythm</th>
        <th class="right" title="Semitones from B to A">Key</th>
        <th class="right" title="A’s tempo as a multiple of B’s">Tempo</th>
      </tr>
    </thead>
    <tbody>
      ${passages.map((passage, index) => html`
        <tr class=${index === selected ? "selected" : ""} onClick=${() => onSelect(index)}>
          <td><button aria-label="Passage ${index + 1}" aria-pressed=${index === selected}>${index + 1}</button></td>
          <${Place} side="a" span=${passage.query} inHook=${sides.in_query_hook[index]} />
          <${Place} side="b" span=${passage.source} inHook=${sides.in_source_hook[index]} />
          <td class="right" data-label="Notes">${isHarmony(passage) ? "harmony" : number(passage.notes)}</td>
          <td class="right" data-label="Pitch">${percent(passage.pitch_similarity)}</td>
          <td class="right" data-label="Rhythm">${isHarmony(passage) ? "–" : percent(passage.rhythm_similarity)}</td>
          <td class="right" data-label="Key">${keyChange(passage)}</td>
          <td class="right" data-label="Tempo">×${passage.tempo_ratio.toFixed(2)}</td>
        </tr>
      `)}
    </tbody>
  </table>
`;

/** A long table scrolls in its own box to the selected row, and leaves the page where it is. */
export function PassageTable(props) {
  const table = useRef();
  useLayoutEffect(() => {
    const box = table.current.parentElement;
    const row = table.current.querySelector(".selected");
    const hidden = row.offsetTop < box.scrollTop || row.offsetTop + row.offsetHeight > box.scrollTop + box.clientHeight;
    if (hidden) box.scrollTop = row.offsetTop - (box.clientHeight - row.offsetHeight) / 2;
  }, [props.selected]);
  return html`<${Table} ...${props} table=${table} />`;
}
