// Checks a file against the catalogue. The file stays in this tab's memory and nowhere else.

import { html, useEffect, useState } from "../vendor/htm-preact.js";
import { api } from "../core/api.js";
import { useAction, useLoad, useTitle } from "../core/hooks.js";
import { address, go } from "../core/route.js";
import { Comparison } from "../music/comparison.js";
import { Findings } from "../music/findings.js";
import { Card, PageHead, useRowKeys } from "../parts/controls.js";
import { Icon } from "../parts/icons.js";
import { Verdict } from "../parts/labels.js";
import { MatchTable, sourceOf } from "../parts/matches.js";
import { Empty, Failure, Loaded } from "../parts/states.js";

const VERDICT_SENTENCES = {
  flagged: "It is similar to an earlier work, and would be flagged.",
  clear: "It would raise no alert.",
  too_short: "Its melody is too short to judge.",
};
const WEAK_MATCHES_SHOWN = 3;

const files = [];

function check(file) {
  if (file) go(address("check", "", { file: files.push(file) }));
}

/** Takes a file dropped anywhere on the page, and says whether one is being dragged over it. */
export function useDroppedFiles() {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
    const controller = new AbortController();
    const on = (type, action) =>
      addEventListener(type, (event) => {
        if (!event.dataTransfer.types.includes("Files")) return;
        event.preventDefault();
        setDragging(type === "dragover");
        action?.(event);
      }, { signal: controller.signal });
    on("dragover");
    on("dragleave");
    on("drop", (event) => check(event.dataTransfer.files[0]));
    return () => controller.abort();
  }, []);
  return dragging;
}

function Chooser({ primary, children }) {
  function onChange({ target }) {
    check(target.files[0]);
    target.value = "";
  }
  return html`
    <label class="button ${primary ? "primary" : ""}">
      <${Icon} name="upload" />${children}<input class="unseen" type="file" onChange=${onChange} />
    </label>
  `;
}

function Evidence({ file, match, params }) {
  const pair = useLoad((signal) => api.checkAgainst(file, match.work, signal), [match.work]);
  const works = { a: { id: file.name }, b: sourceOf(match) };
  const exporting = useAction();
  async function download() {
    const href = URL.createObjectURL(await api.checkEvidence(file, match.work));
    Object.assign(document.createElement("a"), { href, download: "evidence.html" }).click();
    URL.revokeObjectURL(href);
  }
  const show = ({ match, rolls: sides }) => html`
    <${Findings} ...${{ match, sides }} />
    <${Comparison} ...${{ match, sides, works, params }} />
    <div><button disabled=${exporting.busy} onClick=${() => exporting.run(download)}><${Icon} name="download" />Evidence</button></div>
    <${Failure} error=${exporting.error} />
  `;
  return html`<${Loaded} from=${pair} show=${show} />`;
}

function Result({ file, params }) {
  const result = useLoad((signal) => api.check(file, signal), []);
  useRowKeys();
  function show({ standing: { verdict, reason, matches } }) {
    const strong = matches.filter((match) => match.flagged || match.exemption);
    const listed = [...strong, ...matches.filter((match) => !strong.includes(match)).slice(0, WEAK_MATCHES_SHOWN)];
    const selected = listed.find((match) => match.work === params.source) ?? strong[0];
    const addressOf = (match) => address("check", "", { file: params.file, source: match.work });
    return html`
      <p class="row" role="status" aria-label="Verdict"><${Verdict} verdict=${verdict} />${VERDICT_SENTENCES[verdict] ?? reason}</p>
      ${listed.length > 0 && html`<${Card} title="Closest works" flush><${MatchTable} matches=${listed} ...${{ selected, addressOf }} /><//>`}
      ${selected && html`<${Evidence} key=${selected.work} ...${{ file, params }} match=${selected} />`}
    `;
  }
  return html`
    <${PageHead} title=${html`<bdi>${file.name}</bdi>`} about="Checked against the catalogue, and not stored.">
      <${Chooser}>Check another file<//>
    <//>
    <${Loaded} from=${result} show=${show} />
  `;
}

export function Check({ params }) {
  useTitle("Check a file");
  const file = files[params.file - 1];
  if (file) return html`<${Result} key=${params.file} ...${{ file, params }} />`;
  return html`
    <${PageHead} title="Check a file" about="See what verdict a file would get, without storing it or raising an alert." />
    <div class="card drop-zone">
      <${Empty} icon="notes" title="Drop a MIDI file here">
        <p>Any page of the dashboard takes a dropped file.</p>
        <${Chooser} primary>Choose a file<//>
      <//>
    </div>
  `;
}
