// As text, so that it is part of the bundled command.

export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f4f0;
  --card: #ffffff;
  --line: #e0ded7;
  --text: #21201c;
  --muted: #68665f;
  --accent: #2458c5;
  --good: #1b7543;
  --bad: #b5301f;
}

@media (prefers-color-scheme: dark) {
  :root {
    --page: #151517;
    --card: #1f1f23;
    --line: #34343a;
    --text: #eae9e6;
    --muted: #a09f9a;
    --accent: #8fb2ff;
    --good: #68d197;
    --bad: #ff9384;
  }
}

* {
  box-sizing: border-box;
  margin: 0;
}

body {
  max-width: 90rem;
  margin: auto;
  padding: 1.5rem;
  background: var(--page);
  color: var(--text);
  font:
    0.9rem / 1.5 system-ui,
    sans-serif;
}

h1 {
  font-size: 1.25rem;
}
h2 {
  font-size: 0.95rem;
}
h3 {
  font-size: 1rem;
}
p {
  white-space: pre-wrap;
}
hr {
  border: 0;
  border-top: 1px solid var(--line);
}

.masthead {
  display: flex;
  flex-wrap: wrap;
  align-items: baseline;
  gap: 0.25rem 1rem;
  margin-bottom: 1.5rem;
}
.masthead p {
  flex: 1 1 20rem;
  color: var(--muted);
}

output {
  color: var(--good);
}
output::before {
  content: "● ";
}

main {
  display: grid;
  grid-template-columns: minmax(0, 1fr);
  gap: 1.25rem;
  align-items: start;
}
/* An e-mail is commonly made for 600 pixels, and gets at least those. */
@media (min-width: 62rem) {
  main {
    grid-template: auto 1fr / minmax(0, 1fr) minmax(42rem, 2fr);
  }
  main > :nth-child(2) {
    grid-row: span 2;
  }
}
@media (min-width: 82rem) {
  main {
    grid-template-columns: minmax(0, 1fr) 42rem minmax(0, 1fr);
  }
}

#news {
  position: fixed;
  top: 1rem;
  left: 50%;
  padding: 0.4rem 1rem;
  border: 0;
  border-radius: 1rem;
  background: var(--accent);
  color: var(--card);
  font: inherit;
  translate: -50%;
  cursor: pointer;
}

section,
article {
  display: grid;
  grid-template-columns: minmax(0, 1fr);
  gap: 0.6rem;
}

article {
  padding: 0.9rem 1rem;
  border: 1px solid var(--line);
  border-radius: 0.6rem;
  background: var(--card);
  overflow-wrap: anywhere;
}
article header {
  display: flex;
  flex-wrap: wrap;
  align-items: baseline;
  gap: 0.25rem 0.5rem;
  font-size: 0.8rem;
}
a,
article header b,
.mention {
  color: var(--accent);
}

time {
  margin-left: auto;
  font-variant-numeric: tabular-nums;
}
time,
.count,
.note,
.aside,
.badge {
  color: var(--muted);
  font-weight: normal;
}

.aside {
  font-size: 0.78rem;
}
.note {
  padding: 1rem;
  border: 1px dashed var(--line);
  border-radius: 0.6rem;
  text-align: center;
}
.badge {
  padding: 0 0.5rem;
  border: 1px solid;
  border-radius: 1rem;
  font-size: 0.72rem;
}
.good {
  color: var(--good);
}
.bad {
  color: var(--bad);
}
.fields {
  display: grid;
  grid-template-columns: 1fr 1fr;
  gap: 0.5rem;
}

pre,
code {
  border-radius: 0.3rem;
  background: var(--page);
  font:
    0.76rem / 1.45 ui-monospace,
    monospace;
}
pre {
  padding: 0.6rem;
  white-space: pre-wrap;
}
code.block {
  display: block;
  padding: 0.6rem;
  overflow-x: auto;
  white-space: pre;
}

iframe {
  width: 100%;
  height: 10rem;
  border: 1px solid var(--line);
  border-radius: 0.3rem;
  background: white;
  color-scheme: light;
}

.table {
  overflow-x: auto;
  overflow-wrap: normal;
}
table {
  width: 100%;
  border-collapse: collapse;
  font-variant-numeric: tabular-nums;
}
td {
  padding: 0.3rem 0.5rem;
  border-bottom: 1px solid var(--line);
}
tr:first-child {
  background: var(--page);
  font-weight: 600;
}
.center {
  text-align: center;
}
.right {
  text-align: right;
}

.reactions {
  display: flex;
  flex-wrap: wrap;
  align-items: center;
  gap: 0.4rem;
  font-size: 0.8rem;
}
.reactions button {
  padding: 0.25rem 0.6rem;
  border: 1px solid var(--line);
  border-radius: 0.4rem;
  background: none;
  color: inherit;
  font: inherit;
  cursor: pointer;
}

summary {
  color: var(--muted);
  font-size: 0.78rem;
  cursor: pointer;
}
blockquote {
  padding-left: 0.75rem;
  border-left: 3px solid var(--line);
}
ol,
ul {
  padding-left: 1.5rem;
}
.is-bold {
  font-weight: bold;
}
.is-italic {
  font-style: italic;
}
.is-strike {
  text-decoration: line-through;
}
.is-code {
  font-family: ui-monospace, monospace;
}
.elements {
  display: flex;
  flex-wrap: wrap;
  gap: 0.4rem;
}
.element {
  padding: 0.15rem 0.6rem;
  border: 1px solid var(--muted);
  border-radius: 0.3rem;
}
.element.image {
  border-style: dashed;
}
.element.primary {
  border-color: var(--good);
  color: var(--good);
}
.element.danger {
  border-color: var(--bad);
  color: var(--bad);
}
`;
