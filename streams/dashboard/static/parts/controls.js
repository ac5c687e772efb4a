import { html, useEffect, useRef, useState } from "../vendor/htm-preact.js";
import { number } from "../core/format.js";
import { useShortcuts } from "../core/keys.js";
import { Icon, IconButton } from "./icons.js";

const TYPING_PAUSE_MS = 180;

export const Card = ({ title, tools, children, flush, ...rest }) => html`
  <section class="card" aria-label=${title} ...${rest}>
    <header><h2>${title}</h2>${tools}</header>
    <div class=${flush ? "scrolls" : "body stack tight"}>${children}</div>
  </section>
`;

export const PageHead = ({ title, about, children }) => html`
  <header class="page-head">
    <div><h1>${title}</h1>${about && html`<p class="muted">${about}</p>`}</div>
    ${children && html`<div class="row">${children}</div>`}
  </header>
`;

/** An input that reports its text once typing pauses. */
export function PatientInput({ value = "", onSettled, field, ...rest }) {
  const [typed, setTyped] = useState();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      onSettled(typed);
      setTyped((latest) => (latest === typed ? undefined : latest));
    }, TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return html`<input ref=${field} value=${typed ?? value} onInput=${(event) => setTyped(event.target.value)} ...${rest} />`;
}

export function Search({ label, ...rest }) {
  const field = useRef();
  useShortcuts("Lists", { "/": ["Search", () => field.current.select()] });
  return html`
    <label class="search">
      <${Icon} name="search" />
      <${PatientInput} type="search" aria-label=${label} placeholder=${label} field=${field} ...${rest} />
    </label>
  `;
}

export const Select = ({ label, value = "", options, onPick }) => html`
  <select aria-label=${label} onChange=${(event) => onPick(event.target.value)}>
    ${Object.entries(options).map(([name, text]) => html`<option value=${name} selected=${name === value}>${text}</option>`)}
  </select>
`;

export const pageIn = (params) => Math.max(1, Number.parseInt(params.page) || 1);

/** `pages` may be unknown, in which case `more` says whether another follows. */
export function Pager({ page, pages, more = page < pages, onPage, children }) {
  const back = () => page > 1 && onPage(page - 1);
  const forward = () => more && onPage(page + 1);
  useShortcuts("Lists", { ",": ["Previous page", back], ".": ["Next page", forward] });
  return html`
    <footer class="pager">
      <span class="muted">${children}</span>
      ${(page > 1 || more) && html`
        <nav class="row" aria-label="Pages">
          <${IconButton} icon="left" label="Previous page" disabled=${page <= 1} onClick=${back} />
          Page ${number(page)}${pages && ` of ${number(pages)}`}
          <${IconButton} icon="right" label="Next page" disabled=${!more} onClick=${forward} />
        </nav>
      `}
    </footer>
  `;
}

/** Lets J and K walk the links marked `data-row`, which Enter then follows. */
export function useRowKeys() {
  function step(rows) {
    const links = [...document.querySelectorAll("[data-row]")];
    const next = links.indexOf(document.activeElement) + rows;
    links[Math.min(Math.max(next, 0), links.length - 1)]?.focus();
  }
  useShortcuts("Lists", { j: ["Next row", () => step(1)], k: ["Previous row", () => step(-1)] });
}
