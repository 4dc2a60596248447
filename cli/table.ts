export type Cell = string | number | boolean | null | undefined;

const MAX_CELL_LENGTH = 60;
/** Control characters, line breaks, and the marks that reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Users' text must not be able to move the cursor, retitle the window or pass for another line. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, " ");
}

/** JSON escapes most of those characters itself. This escapes the rest. */
export function printableJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(UNPRINTABLE, (character) =>
    character === "\n" ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** For free text. Ids are never shortened, since they get pasted into the next command. */
export function shorten(text: string | null): string | null {
  const characters = [...(text ?? "")];
  return characters.length > MAX_CELL_LENGTH ? `${characters.slice(0, MAX_CELL_LENGTH - 1).join("")}…` : text;
}

/** No lines at all if there are no rows. */
export function table(headings: string[], rows: Cell[][]): string[] {
  return rows.length > 0 ? align([headings, ...rows]) : [];
}

export function align(rows: Cell[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => String(cell ?? "-")));
  const widths = (cells[0] ?? []).map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** How to ask for the next page. No lines at all on the last one. */
export function nextPageHint(cursor: string | null | undefined): string[] {
  return cursor ? [`For more, add --cursor ${cursor}`] : [];
}

export function toSeconds(iso: string | null | undefined): string | undefined {
  return iso?.replace(/\.\d+Z$/, "Z");
}

/** The Worker stops counting at 1,000. */
export function capped(count: number): string {
  return count < 1000 ? String(count) : `${count} or more`;
}
