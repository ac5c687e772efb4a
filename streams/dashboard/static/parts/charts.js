// The few kinds of chart that the operations view needs.

import { html } from "../vendor/htm-preact.js";
import { brief, number } from "../core/format.js";
import { useWidth } from "../core/hooks.js";

const HEIGHT = 240;
const [LEFT, RIGHT, TOP, BOTTOM] = [44, 14, 20, HEIGHT - 24];
const MIN_LABEL_SPACING = 52;

/** Round values from 0 to just past `highest`. */
function roundTicks(highest, smallestStep) {
  const rough = Math.max(highest / 4, smallestStep);
  const step = [1, 2, 5, 10]
    .map((factor) => factor * 10 ** Math.floor(Math.log10(rough)))
    .find((step) => step >= rough);
  return Array.from({ length: Math.max(1, Math.ceil(highest / step)) + 1 }, (_, index) => index * step);
}

/** Axes for `values`, one per label and evenly spaced. `draw(x, y, spacing)` adds the marks. */
function Chart({ title, labels, values, smallestStep = 0, draw }) {
  const [frame, width] = useWidth();
  const ticks = roundTicks(Math.max(...values) || 1, smallestStep);
  const spacing = (width - LEFT - RIGHT) / values.length;
  const x = (index) => LEFT + (index + 0.5) * spacing;
  const y = (value) => BOTTOM - (value / ticks.at(-1)) * (BOTTOM - TOP);
  const labelEvery = Math.ceil(MIN_LABEL_SPACING / spacing);
  return html`
    <div ref=${frame}>
      ${width > 0 && html`
        <svg class="chart" width=${width} height=${HEIGHT} role="img" aria-label=${title}>
          ${ticks.map((tick) => html`
            <line class="rule" x1=${LEFT} x2=${width} y1=${y(tick)} y2=${y(tick)} />
            <text x=${LEFT - 8} y=${y(tick) + 4} text-anchor="end">${brief(tick)}</text>
          `)}
          ${labels.map((label, index) => (labels.length - 1 - index) % labelEvery === 0 && html`
            <text x=${x(index)} y=${HEIGHT - 6} text-anchor="middle">${label}</text>
          `)}
          ${draw(x, y, spacing)}
        </svg>
      `}
    </div>
  `;
}

const trace = (values, x, y) => values.map((value, index) => `${x(index)},${y(value)}`).join(" ");

export function Series({ title, labels, values }) {
  const draw = (x, y) => html`
    <polygon class="area" points="${x(0)},${y(0)} ${trace(values, x, y)} ${x(values.length - 1)},${y(0)}" />
    <polyline class="trace" points=${trace(values, x, y)} />
  `;
  return html`<${Chart} ...${{ title, labels, values, draw }} />`;
}

export function Columns({ title, labels, values }) {
  const draw = (x, y, spacing) => values.map((value, index) => {
    const width = Math.min(spacing * 0.76, 56);
    return html`
      <rect class="column" x=${x(index) - width / 2} width=${width} y=${y(value)} height=${y(0) - y(value)} rx="2">
        <title>${labels[index]}: ${number(value)}</title>
      </rect>
    `;
  });
  return html`<${Chart} ...${{ title, labels, values, draw }} smallestStep=${1} />`;
}

export function Elbow({ kValues, errors, chosenK }) {
  const chosen = kValues.indexOf(chosenK);
  const onLeft = chosen > kValues.length / 2;
  const draw = (x, y) => html`
    <polyline class="trace" points=${trace(errors, x, y)} />
    ${errors.map((error, index) => html`
      <circle class="point" cx=${x(index)} cy=${y(error)} r="3">
        <title>K = ${number(kValues[index])}: ${brief(error)}</title>
      </circle>
    `)}
    ${chosen >= 0 && html`
      <g class="chosen">
        <line x1=${x(chosen)} x2=${x(chosen)} y1="2" y2=${BOTTOM} />
        <circle cx=${x(chosen)} cy=${y(errors[chosen])} r="5" />
        <text x=${x(chosen) + (onLeft ? -7 : 7)} y="12" text-anchor=${onLeft ? "end" : "start"}>
          K = ${number(chosenK)}
        </text>
      </g>
    `}
  `;
  const title = `Elbow plot of clustering error against K. The chosen K is ${chosenK}.`;
  return html`<${Chart} ...${{ title, draw }} labels=${kValues.map(number)} values=${errors} />`;
}

export const Tile = ({ label, figure, detail }) => html`
  <div class="card"><dt>${label}</dt><dd class="figure">${figure}</dd><dd class="muted small">${detail}</dd></div>
`;

/** `rows` are `[label, count, tone]`. */
export function Tally({ rows }) {
  const most = Math.max(1, ...rows.map(([, count]) => count));
  return html`
    <dl class="tally">
      ${rows.map(([label, count, tone = ""]) => html`
        <dt>${label}</dt>
        <dd class="track ${tone}" aria-hidden="true"><span style=${{ width: `${(100 * count) / most}%` }} /></dd>
        <dd class="right">${number(count)}</dd>
      `)}
    </dl>
  `;
}
