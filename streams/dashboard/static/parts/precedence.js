// Who came first. What the uploaders claim and what the monitor saw are kept apart, for they can disagree.

import { html } from "../vendor/htm-preact.js";
import { moment } from "../core/format.js";
import { Card } from "./controls.js";
import { Chip, Side, Stated, WorkLink } from "./labels.js";

const Arrival = ({ work }) => html`
  ${moment(work.received_at)}
  ${work.received_at !== work.first_received_at && html`
    <div class="muted small">First version: ${moment(work.first_received_at)}</div>
  `}
  ${work.reference && html`<div class="muted small">A reference work</div>`}
`;

/** `order` is the monitor's finding, and may still be on its way. */
export function Precedence({ works, order }) {
  const fact = (heading, show, first) => html`
    <section class="fact" aria-label=${heading}>
      <h3>${heading}</h3>
      ${["a", "b"].map((side, place) => html`
        <div>
          <${Side} side=${side} /><div>${show(works[side], place)}</div>
          ${side.toUpperCase() === first && html`<${Chip}>First<//>`}
        </div>
      `)}
    </section>
  `;
  const since = (_, place) => (order.since[place] ? moment(order.since[place]) : "Before every upload");
  return html`
    <${Card} title="Who came first">
      ${fact("Work", (work) => html`
        <${WorkLink} work=${work} />${work.title && html`<div class="muted small clip"><bdi>${work.id}</bdi></div>`}
        ${work.fate && html`<div class="muted small">Since ${work.fate}</div>`}
      `)}
      ${fact("Stated owner", (work) => html`<${Stated} text=${work.owner} />`)}
      ${order?.first && fact("Has had this music since", since, order.first)}
      ${fact("Time of arrival", (work) => html`<${Arrival} work=${work} />`)}
      ${fact("Claimed release date", (work) => html`<${Stated} text=${work.released} />`)}
      ${order?.warning && html`<p class="notice warn small">${order.warning}</p>`}
    <//>
  `;
}
