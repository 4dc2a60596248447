import { html } from "hono/html";
import type { Html } from "./elements.ts";

const TOP = 4;
const AXIS_HEIGHT = 22;
/** So that one failure among thousands of deliveries can still be seen. */
const SHORTEST_BAR = 2;

export interface Plot {
  title: string;
  /** Read out in place of the picture. */
  description: string;
  height: number;
  /** The value at the top of the scale. */
  ceiling: number;
  format(value: number): string;
  /** Each is drawn over the one before it. */
  series: { name: string; style: string }[];
  columns: { values: number[]; tooltip: string; label?: string }[];
}

/** Bars, in percentages across and pixels down: the picture fits any width, and its text keeps its size. */
export function plot({ title, description, height, ceiling, format, series, columns }: Plot): Html {
  const floor = TOP + height;
  const across = (place: number) => `${((100 * place) / columns.length).toFixed(2)}%`;

  const grid = [0, 0.5, 1].map((share) => {
    const y = floor - share * height;
    return html`<line x2="100%" y1="${y}" y2="${y}"/>
      <text x="-8" y="${y + 4}" text-anchor="end">${share === 0 ? 0 : format(share * ceiling)}</text>`;
  });

  const bar = (place: number, value: number, style?: string) => {
    const tall = Math.max(SHORTEST_BAR, Math.round((value / ceiling) * height));
    return html`<rect class="${style}" x="${across(place + 0.14)}" width="${across(0.72)}" y="${floor - tall}"
      height="${tall}" rx="1.5"/>`;
  };

  const drawn = columns.map(
    ({ values, tooltip, label }, place) => html`<g><title>${tooltip}</title>
      <rect class="column" x="${across(place)}" width="${across(1)}" y="${TOP}" height="${height}"/>
      ${values.map((value, layer) => value > 0 && bar(place, value, series[layer]?.style))}
      ${label && html`<text x="${across(place + 0.5)}" y="${floor + 17}" text-anchor="middle">${label}</text>`}</g>`,
  );

  const labelled = columns.some(({ label }) => label);
  return html`<figure class="plot">
    <figcaption><strong>${title}</strong>${series.map(({ name, style }) => html`<span class="${style}">${name}</span>`)}</figcaption>
    <svg role="img" aria-label="${description}" height="${floor + (labelled ? AXIS_HEIGHT : TOP)}">${grid}${drawn}</svg>
  </figure>`;
}

/** The least round number that is at least `value`, and whose half is whole too. */
export function roundCeiling(value: number): number {
  if (value <= 10) return Math.max(2, 2 * Math.ceil(value / 2));
  const magnitude = 10 ** Math.floor(Math.log10(value));
  return magnitude * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) => step * magnitude >= value) ?? 10);
}
