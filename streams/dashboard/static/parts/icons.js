import { html } from "../vendor/htm-preact.js";

const PATHS = {
  play: "M5 3.2v9.6L12.6 8z",
  stop: "M4 4h8v8H4z",
  pause: "M5.5 3.5v9m5-9v9",
  left: "M10 3.5 5.5 8l4.5 4.5",
  right: "M6 3.5 10.5 8 6 12.5",
  plus: "M3.5 8h9M8 3.5v9",
  minus: "M3.5 8h9",
  close: "m4 4 8 8m0-8-8 8",
  check: "m3 8.5 3.5 3.5L13 4.5",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  upload: "M8 10.5v-8M4.8 5.5 8 2.3l3.2 3.2M3 13.5h10",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0zm-1.2 3.3 3.2 3.2",
  swap: "M2.5 5h10.5l-2.5-2.5M13.5 11H3l2.5 2.5",
  theme: "M13.5 9.5a5.8 5.8 0 1 1-7-7 5.2 5.2 0 0 0 7 7z",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.7h0M8 6.7h0m3.5 0h0M5.5 9.6h5",
  warning: "M8 2.2 14.5 13.5h-13zM8 6.5v3m0 2h0",
  inbox: "M2 9l2-6h8l2 6v4H2zm0 0h3.5l1 2h3l1-2H14",
  notes:
    "M6 12V3.5l7-1.3v8.3M6 12a1.8 1.8 0 1 1-3.6 0A1.8 1.8 0 0 1 6 12zm7-1.5a1.8 1.8 0 1 1-3.6 0 1.8 1.8 0 0 1 3.6 0z",
};

export const Icon = ({ name }) => html`
  <svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d=${PATHS[name]} /></svg>
`;

export const IconButton = ({ icon, label, ...rest }) => html`
  <button type="button" class="quiet" aria-label=${label} title=${label} ...${rest}><${Icon} name=${icon} /></button>
`;
