import * as z from "zod/mini";
import { InvalidInput } from "../../input/invalid-input.ts";

/** A page's last id, as hexadecimal UTF-8, which goes into a URL as it is. */
export function toCursor(id: string): string {
  return Array.from(new TextEncoder().encode(id), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function fromCursor(cursor: string): string {
  const id = new TextDecoder().decode(Uint8Array.from(cursor.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16)));
  if (toCursor(id) !== cursor) throw new InvalidInput("cursor", "must be the next_cursor of the page before");
  return id;
}

/** `rows` were read with a limit of one more than `limit`, which is how a last page is known to be the last. */
export function toPage<Row>(rows: Row[], limit: number, positionOf: (row: Row) => unknown) {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { items: rows.slice(0, limit), next_cursor: last ? toCursor(JSON.stringify(positionOf(last))) : null };
}

export function readCursor<Schema extends z.ZodMiniType>(cursor: string | null | undefined, position: Schema) {
  if (!cursor) return undefined;
  try {
    return z.parse(position, JSON.parse(fromCursor(cursor)));
  } catch {
    throw new InvalidInput("cursor", "must be the next_cursor of the page before");
  }
}
