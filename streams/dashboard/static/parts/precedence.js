// Who came first. What the uploaders claim and what the monitor saw are kept apart, for they can disagree.

import { html } from "../vendor/htm-preact.js";
import { moment } from "../core/format.js";
import { Card } from "./controls.js";
import { Chip, Side, Stated, WorkLink } from "./labels.js";

/** The earlier side, compared only as finely as both dates are given: 2020 is neither before nor after 2020-05. */
function releasedFirst({ a, b }) {
  const digits = [a, b].map((work) => work.released.replace(/\D/g, "").slice(0, 8));
  const [first, second] = digits.map((date) => date.slice(0, Math.min(...digits.map(({ length }) => length))));
  return first === second ? undefined : first < second ? "a" : "b";
}

const arrivedFirst = ({ a, b }) => (new Date(a.first_received_at) < new Date(b.first_received_at) ? "a" : "b");

const Arrival = ({ work }) => html`
  ${moment(work.first_received_at)}
  ${work.received_at !== work.first_received_at && html`
    <div class="muted small">This version: ${moment(work.received_at)}</div>
  `}
  ${work.reference && html`<div class="muted small">A reference work, ranked before every upload</div>`}
`;

export function Precedence({ works }) {
  const fact = (heading, show, first) => html`
    <section class="fact" aria-label=${heading}>
      <h3>${heading}</h3>
      ${["a", "b"].map((side) => html`
        <div><${Side} side=${side} /><div>${show(works[side])}</div>${side === first && html`<${Chip}>First<//>`}</div>
      `)}
    </section>
  `;
  const [claimed, arrived] = [releasedFirst(works), arrivedFirst(works)];
  return html`
    <${Card} title="Who came first">
      ${fact("Work", (work) => html`
        <${WorkLink} work=${work} />${work.title && html`<div class="muted small clip"><bdi>${work.id}</bdi></div>`}
      `)}
      ${fact("Stated owner", (work) => html`<${Stated} text=${work.owner} />`)}
      ${fact("Claimed release date", (work) => html`<${Stated} text=${work.released} />`, claimed)}
      ${fact("Time of arrival", (work) => html`<${Arrival} work=${work} />`, arrived)}
      ${claimed && claimed !== arrived && html`
        <p class="notice warn small">
          ${claimed.toUpperCase()} arrived later but claims the earlier release. Release dates are the uploaders’ own word.
        </p>
      `}
    <//>
  `;
}
