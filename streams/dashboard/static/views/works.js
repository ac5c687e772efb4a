// The catalogue, to find a work in.

import { html } from "../vendor/htm-preact.js";
import { api } from "../core/api.js";
import { useLoad, useTitle } from "../core/hooks.js";
import { setParams } from "../core/route.js";
import { PageHead, Pager, Search, pageIn, useRowKeys } from "../parts/controls.js";
import { Age, Owner, Stated, WorkLink } from "../parts/labels.js";
import { Empty, Loaded } from "../parts/states.js";

const WORKS_PER_PAGE = 25;

const Table = ({ works }) => html`
  <table class="listing">
    <thead>
      <tr>
        <th>Work</th>
        <th>Stated owner</th>
        <th class="medium wide-only">Claimed release date</th>
        <th class="medium wide-only">Arrived</th>
      </tr>
    </thead>
    <tbody>
      ${works.map((work) => html`
        <tr key=${work.id}>
          <td>
            <${WorkLink} class="clip" work=${work} data-row />
            ${work.title && html`<span class="clip muted small"><bdi>${work.id}</bdi></span>`}
          </td>
          <td><span class="clip"><${Owner} work=${work} /></span></td>
          <td class="wide-only"><${Stated} text=${work.released} /></td>
          <td class="wide-only muted"><${Age} time=${work.received_at} />${work.reference && ", as a reference"}</td>
        </tr>
      `)}
    </tbody>
  </table>
`;

export function Works({ params }) {
  useTitle("Works");
  useRowKeys();
  const page = pageIn(params);
  const query = { text: params.text, offset: (page - 1) * WORKS_PER_PAGE, limit: WORKS_PER_PAGE };
  const found = useLoad((signal) => api.works(query, signal), [query], { keep: true });

  function show({ works, more }) {
    if (works.length || page > 1) {
      return html`
        <${Table} works=${works} />
        ${(more || page > 1) && html`<${Pager} ...${{ page, more }} onPage=${(page) => setParams({ page })} />`}
      `;
    }
    if (params.text) return html`<${Empty} icon="search" title="No work fits this search" />`;
    return html`
      <${Empty} icon="notes" title="The catalogue is empty">
        <p>Load reference works with <code>melstream import FOLDER</code>. Uploads join it as they arrive.</p>
      <//>
    `;
  }
  return html`
    <${PageHead} title="Works" />
    <section class="card" aria-label="Works" aria-busy=${found.loading}>
      <div class="filters" role="search">
        <${Search}
          label="Search titles, owners and ids" value=${params.text}
          onSettled=${(text) => setParams({ text, page: "" })}
        />
      </div>
      <${Loaded} from=${found} show=${show} />
    </section>
  `;
}
