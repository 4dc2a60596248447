/** Colours, type and the page's frame. */
export const THEME = /* css */ `
:root {
  color-scheme: light dark;
  --page: #f6f7f9; --card: #fff; --well: #f1f3f6; --line: #e2e5ea; --edge: #c6cbd4;
  --text: #171a21; --muted: #5b6372; --accent: #4345d0; --on-accent: #fff;
  --good: #11703f; --warn: #8a5200; --bad: #bb2530;
  --delivered: #6d72ea; --failed: #e5484d; --worst: #c3d9e6; --mean: #2f86ad;
  --mono: ui-monospace, "SF Mono", Menlo, Consolas, "Liberation Mono", monospace;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0e1015; --card: #171a21; --well: #20242d; --line: #292e39; --edge: #434a59;
    --text: #e9ebf0; --muted: #9ba3b4; --accent: #a3a8ff; --on-accent: #12142b;
    --good: #5fd394; --warn: #f2bb5a; --bad: #ff9092;
    --delivered: #7378ee; --failed: #ff6b70; --worst: #2a4556; --mean: #58b2da;
  }
}
/* A tone is dark or light enough for text. A hue is for dots and tints, and the same in both schemes. */
.good { --tone: var(--good); --hue: #1fb365; }
.warn { --tone: var(--warn); --hue: #f5a50b; }
.bad { --tone: var(--bad); --hue: #ee4a52; }
.info { --tone: var(--accent); --hue: #6d72ea; }
.quiet { --tone: var(--muted); --hue: #8891a3; }

* { box-sizing: border-box; margin: 0; min-width: 0; }
body {
  background: var(--page); color: var(--text); overflow-wrap: anywhere;
  font: 0.875rem/1.5 Inter, system-ui, -apple-system, "Segoe UI", sans-serif;
}
h1 { font-size: 1.375rem; line-height: 1.25; font-weight: 650; letter-spacing: -0.015em; }
h2 { font-size: 0.9375rem; font-weight: 600; }
h3, strong { font-size: inherit; font-weight: 600; }
a { color: var(--accent); text-underline-offset: 0.2em; }
code, pre { font: 0.92em/1.5 var(--mono); }
p code { padding: 0.1em 0.3em; border-radius: 4px; background: var(--well); }
pre { padding: 0.5rem 0.75rem; border-radius: 6px; background: var(--well); white-space: pre-wrap; }
ul, ol { padding: 0; list-style: none; }
input, select, button { font: inherit; color: inherit; }
textarea { font: 0.92em/1.5 var(--mono); resize: vertical; }
input, select, textarea { width: 100%; padding: 0.4rem 0.7rem; border: 1px solid var(--edge); border-radius: 7px; background: var(--card); }
::placeholder, .muted, small { color: var(--muted); }
small { display: block; font-size: 0.8125rem; font-weight: 400; }
:focus-visible { outline: 2px solid var(--accent); outline-offset: 2px; }

main, .masthead > div { max-width: 74rem; margin: auto; padding-inline: 1.5rem; }
main, .stack { display: grid; gap: 1rem; align-content: start; }
main { padding-block: 1.5rem 3rem; }
.columns { display: grid; gap: 1rem; grid-template-columns: 1fr 1fr; align-items: start; }
.columns.uneven { grid-template-columns: 5fr 3fr; }
.heading { display: grid; gap: 0.25rem; }
.unseen { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
.skip { position: absolute; top: -4rem; left: 0.5rem; padding: 0.5rem 1rem; background: var(--card); }
.skip:focus { top: 0.5rem; }

.masthead { border-bottom: 1px solid var(--line); background: var(--card); }
.masthead > div { display: flex; align-items: center; gap: 0 1rem; }
.masthead nav { display: flex; flex: 1 0 auto; gap: 1.25rem; margin-left: 1rem; }
.masthead nav a {
  padding: 1.05rem 0 calc(1.05rem - 2px); border-bottom: 2px solid transparent;
  color: var(--muted); font-weight: 500; text-decoration: none; white-space: nowrap;
}
.masthead nav a:hover, .masthead nav [aria-current="page"] { color: var(--text); }
.masthead nav [aria-current="page"] { border-color: var(--accent); }
.masthead [role="search"] { flex: 0 1 18rem; }
.visitor { max-width: 11rem; text-align: right; line-height: 1.25; }
.visitor span { display: block; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
.brand {
  display: flex; flex: none; align-items: center; gap: 0.5rem;
  color: inherit; font-size: 1.0625rem; font-weight: 650; letter-spacing: -0.02em; text-decoration: none;
}

.gate { display: grid; gap: 1.25rem; justify-items: center; margin-top: 12vh; }
.gate .card { display: grid; gap: 0.75rem; width: min(100%, 26rem); padding: 1.75rem; }
.gate label { margin: 0.5rem 0 -0.4rem; font-weight: 500; }

@media (max-width: 56rem) {
  .columns, .columns.uneven { grid-template-columns: 1fr; }
  .masthead > div { flex-wrap: wrap; justify-content: space-between; padding-block: 0.5rem 0.75rem; }
  .masthead nav { order: 1; flex-wrap: wrap; row-gap: 0; width: 100%; margin: 0 0 0.75rem; }
  .masthead nav a { padding-block: 0.65rem; }
  .masthead [role="search"] { order: 2; flex-basis: 100%; }
}
@media (max-width: 46rem) {
  main, .masthead > div { padding-inline: 0.875rem; }
  main { padding-top: 1rem; }
  .masthead nav { column-gap: 0.625rem; font-size: 0.8125rem; }
  .visitor { text-align: left; }
  /* Below 16px, a phone zooms in on the field. */
  input { font-size: 1rem; }
}
`;
