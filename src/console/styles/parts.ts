/** The look of what is in parts/, and of the timeline. */
export const PARTS = /* css */ `
.card { border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card > header, .actions { display: flex; flex-wrap: wrap; align-items: center; gap: 0.5rem; }
.card > header { justify-content: space-between; padding: 0.875rem 1.125rem; }
.card > footer, .card > details > summary { padding: 0.625rem 1.125rem; border-top: 1px solid var(--line); }
.card > footer, summary { color: var(--muted); font-size: 0.8125rem; }
summary { cursor: pointer; }
.empty { padding: 1.25rem 1.5rem 2rem; text-align: center; }
.empty:first-child { padding-block: 3rem; }
.empty p { max-width: 34rem; margin: 0.25rem auto 0; color: var(--muted); text-wrap: balance; }

.button {
  display: inline-block; padding: 0.35rem 0.8rem; border: 1px solid var(--edge); border-radius: 7px;
  background: var(--card); color: var(--text); font-weight: 500; text-align: center; text-decoration: none;
  white-space: nowrap; cursor: pointer;
}
.button:hover { background: var(--well); }
.button.primary, .button.danger { border-color: transparent; background: var(--accent); color: var(--on-accent); }
.button.danger { background: var(--bad); }
.button.primary:hover, .button.danger:hover { filter: brightness(1.1); }
.button.plain { border-color: transparent; background: none; color: var(--muted); }
.button.plain:hover { color: var(--text); }
.toolbar { display: flex; flex-wrap: wrap; justify-content: space-between; gap: 0.5rem 1rem; }
form.actions input { width: 13rem; }
.tabs { display: flex; padding: 2px; border-radius: 8px; background: var(--well); }
.tabs a { padding: 0.2rem 0.7rem; border-radius: 6px; color: var(--muted); font-weight: 500; text-decoration: none; }
.tabs [aria-current="true"] { background: var(--card); color: var(--text); box-shadow: 0 0 0 1px var(--line); }

.badge, .notice, .verdict { background: color-mix(in srgb, var(--hue) 10%, var(--card)); }
.badge { padding: 0.15rem 0.55rem; border-radius: 1rem; color: var(--tone); font-size: 0.75rem; font-weight: 600; white-space: nowrap; }
.label { color: var(--muted); }
td .label { display: block; }
.heading .label + .label { margin-left: 0.5rem; }
.notice { padding: 0.625rem 0.875rem; border-radius: 7px; color: var(--tone); font-weight: 500; }
.verdict, .notice { border: 1px solid color-mix(in srgb, var(--hue) 35%, var(--card)); }
.verdict { position: relative; display: grid; gap: 0.375rem; padding: 1rem 1.125rem 1rem 2.625rem; border-radius: 10px; }
.verdict::before {
  content: ""; position: absolute; top: 1.4rem; left: 1.2rem; width: 0.625rem; height: 0.625rem; border-radius: 50%;
  background: var(--hue); box-shadow: 0 0 0 4px color-mix(in srgb, var(--hue) 22%, transparent);
}
.verdict h1, .verdict h2 { font-size: 1.125rem; line-height: 1.3; }
.verdict header { display: flex; flex-wrap: wrap; align-items: baseline; justify-content: space-between; gap: 0 1rem; }
.verdict p code, .heading p code { padding: 0; background: none; }
.verdict > .actions { margin-top: 0.375rem; }

.figures { display: grid; grid-template-columns: repeat(4, 1fr); gap: 1rem; }
.figures > div { padding: 0.875rem 1.125rem; }
.figures dt { color: var(--muted); font-weight: 500; }
.figures strong { font-size: 1.625rem; line-height: 1.3; letter-spacing: -0.02em; }
.fields { display: flex; flex-wrap: wrap; align-items: end; gap: 0.75rem; padding: 0 1.125rem 1.125rem; }
.fields label { display: grid; flex: 1 1 12rem; gap: 0.25rem; color: var(--muted); }
.fields label.check { display: flex; flex: none; align-items: center; gap: 0.4rem; padding-block: 0.45rem; }
.fields .check input { width: auto; }
fieldset.fields { min-width: 0; margin: 0; padding-top: 0.75rem; border: 0; border-top: 1px solid var(--line); }
.fields legend { float: left; width: 100%; padding: 0; font-weight: 500; }
.fields legend small { display: inline; }
.fields > p { flex: 1; }
.fields input, .fields select, .fields textarea { color: var(--text); }
.counts { display: grid; grid-template-columns: repeat(auto-fit, minmax(5.5rem, 1fr)); gap: 0.75rem; padding: 0 1.125rem 1.125rem; }
.counts dt { color: var(--muted); }
.counts dd { font-size: 1.25rem; font-weight: 600; }
.card > .notice { margin: 0 1.125rem 1.125rem; }
input[aria-invalid="true"] { border-color: var(--bad); }
.facts { display: grid; gap: 0.5rem; padding: 0 1.125rem 1.125rem; }
.facts > div { display: grid; grid-template-columns: 7.5rem 1fr; gap: 0.75rem; }
.facts > div:has(pre) { grid-template-columns: 1fr; gap: 0.25rem; }
.facts dt { color: var(--muted); }

.items > li { display: flex; align-items: start; gap: 0.5rem 1.125rem; padding: 0.875rem 1.125rem; border-top: 1px solid var(--line); }
.card > .items:first-child > :first-child { border: 0; }
.items > li > div:not(.actions) { flex: 1; }
.items p { margin-top: 0.375rem; }
.items .actions, .items .count { flex: none; }
.items .count { min-width: 3.25rem; padding: 0.5rem; border-radius: 8px; background: var(--well); font-size: 1.125rem; text-align: center; }
.items p code { padding: 0; background: none; }
.items h2 a { font-weight: 600; }

table { width: 100%; table-layout: fixed; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.625rem 0.625rem; border-top: 1px solid var(--line); text-align: left; vertical-align: baseline; }
th { padding-block: 0.4rem; color: var(--muted); font-size: 0.75rem; font-weight: 500; white-space: nowrap; }
tr > :first-child { padding-left: 1.125rem; }
tr > :last-child { padding-right: 1.125rem; }
td a:not(.button), h2 a { font-weight: 500; text-decoration: none; }
td a:not(.button):hover, h2 a:hover { text-decoration: underline; }
th:first-child { width: 32%; }
th:first-child:nth-last-child(2) { width: 68%; }
table.halves tr th:first-child:not(:last-child) { width: 50%; }
table:has(.actions) th:first-child { width: 24%; }
table:has(.actions) th:nth-last-child(2) { width: 8rem; }
table:has(.actions) th:last-child { width: 11.25rem; }
.card > table:first-child th { border: 0; }
td .button { padding: 0.2rem 0.6rem; font-size: 0.8125rem; }
td .actions { flex-wrap: nowrap; justify-content: end; }
td .actions > * { flex: none; }

.plot { padding: 0 1.125rem 0.875rem; }
.plot figcaption { display: flex; flex-wrap: wrap; gap: 0 1rem; margin-bottom: 1rem; color: var(--muted); font-size: 0.8125rem; }
.plot figcaption strong { margin-right: auto; color: var(--text); font-weight: 500; }
.plot figcaption span::before {
  content: ""; display: inline-block; width: 0.55rem; height: 0.55rem; margin-right: 0.375rem; border-radius: 2px;
  background: var(--series);
}
.plot svg { display: block; width: calc(100% - 3.25rem); margin-left: 3.25rem; overflow: visible; }
.plot line { stroke: var(--line); }
.plot text { fill: var(--muted); font-size: 0.6875rem; }
.plot rect { fill: var(--series, transparent); }
.plot g:hover .column { fill: var(--well); }
.delivered { --series: var(--delivered); }
.failed { --series: var(--failed); }
.worst { --series: var(--worst); }
.mean { --series: var(--mean); }

.events { padding: 0.25rem 1.125rem 0; }
.events li { position: relative; display: grid; gap: 0.125rem; margin-left: 0.3rem; padding: 0 0 1.125rem 1.25rem; }
.events li::before, .events li:not(:last-child)::after { content: ""; position: absolute; }
.events li::before { top: 0.35rem; left: -0.3rem; width: 0.625rem; height: 0.625rem; border-radius: 50%; background: var(--hue); }
.events li::after { top: 1.25rem; bottom: -0.1rem; left: 0; border-left: 1px solid var(--edge); }

@media (max-width: 46rem) {
  .figures { grid-template-columns: 1fr 1fr; gap: 0.625rem; }
  .button, td .button { padding-block: 0.55rem; }
  .tabs a { padding-block: 0.45rem; }
  .items > li { position: relative; display: grid; }
  .items .count { position: absolute; top: 0.75rem; right: 1.125rem; min-width: 2.25rem; padding: 0 0.5rem; }
  .items h2 { min-height: 1.875rem; padding-right: 5.5rem; }
  .card > table:first-child tr:first-child { border: 0; }
  thead { display: none; }
  table, tbody, tr { display: block; }
  tr { padding: 0.625rem 1.125rem; border-top: 1px solid var(--line); }
  tr > td[data-label] { display: grid; grid-template-columns: 6rem 1fr; gap: 0.5rem; padding: 0.15rem 0; border: 0; }
  td::before { content: attr(data-label); color: var(--muted); }
  tr > td:first-child, tr > td:has(.actions) { display: block; }
  td:first-child::before, td:has(.actions)::before, tr > td:has(> div:empty) { display: none; }
  td .actions { justify-content: start; margin-top: 0.25rem; }
}
`;
