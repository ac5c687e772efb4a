// Checks a file against the catalogue. The file stays in this tab's memory and nowhere else.

import { html, useEffect, useState } from "../vendor/htm-preact.js";
import { api } from "../core/api.js";
import { sentence } from "../core/format.js";
import { useLoad, useTitle } from "../core/hooks.js";
import { address, go } from "../core/route.js";
import { Comparison } from "../music/comparison.js";
import { Findings } from "../music/findings.js";
import { Card, PageHead, useRowKeys } from "../parts/controls.js";
import { Download } from "../parts/download.js";
import { Icon } from "../parts/icons.js";
import { Verdict } from "../parts/labels.js";
import { MatchTable, sourceOf } from "../parts/matches.js";
import { Empty, Loaded } from "../parts/states.js";

const VERDICT_SENTENCES = {
  flagged: "It is similar to an earlier work, and would be flagged.",
  clear: "It would raise no alert.",
  too_short: "Its melody is too short to judge.",
};
const WEAK_MATCHES_SHOWN = 3;
const TOO_LARGE = 413;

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

function Pair({ file, match, params }) {
  const pair = useLoad((signal) => api.checkAgainst(file, match.work, signal), []);
  const works = { a: { id: file.name }, b: sourceOf(match) };
  const show = ({ match, rolls: sides }) => html`
    <${Findings} ...${{ match, sides }} /><${Comparison} ...${{ match, sides, works, params }} />
  `;
  return html`<div class="stack"><${Loaded} from=${pair} show=${show} /></div>`;
}

/** A file over the limit is refused unread, which to a reviewer is one more verdict. */
function asRejection(error) {
  if (error.status !== TOO_LARGE) throw error;
  return { standing: { verdict: "rejected", reason: error.message, matches: [] } };
}

function Result({ file, params }) {
  const result = useLoad((signal) => api.check(file, signal).catch(asRejection), []);
  useRowKeys();
  const matches = result.data?.standing.matches ?? [];
  const strong = matches.filter((match) => match.flagged || match.exemption);
  const listed = [...strong, ...matches.filter((match) => !strong.includes(match)).slice(0, WEAK_MATCHES_SHOWN)];
  const selected = listed.find((match) => match.work === params.source) ?? listed[0];
  const addressOf = (match) => address("check", "", { file: params.file, source: match.work });

  const show = ({ standing: { verdict, reason } }) => html`
    <p class="card row verdict" role="status" aria-label="Verdict">
      <${Verdict} verdict=${verdict} />${VERDICT_SENTENCES[verdict] ?? sentence(reason)}
    </p>
    ${selected && html`
      <div class="with-aside">
        <${Pair} key=${selected.work} ...${{ file, params }} match=${selected} />
        <aside>
          <${Card} title="Closest works" flush><${MatchTable} matches=${listed} ...${{ selected, addressOf }} /><//>
        </aside>
      </div>
    `}
  `;
  return html`
    <${PageHead} title=${html`<bdi>${file.name}</bdi>`} about="Checked against the catalogue, and not stored.">
      <${Chooser}>Check another file<//>
      ${selected && html`
        <${Download} href=${api.checkEvidenceUrl(file, selected.work)} file=${file} what="The evidence">Evidence<//>
      `}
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
