import { InvalidInput } from "../input/invalid-input.ts";

/** A page's last id, as hexadecimal UTF-8, which goes into a URL as it is. */
export function toCursor(id: string): string {
  return Array.from(new TextEncoder().encode(id), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function fromCursor(cursor: string): string {
  const id = new TextDecoder().decode(Uint8Array.from(cursor.match(/../g) ?? [], (pair) => Number.parseInt(pair, 16)));
  if (toCursor(id) !== cursor) throw new InvalidInput("cursor", "must be the next_cursor of the page before");
  return id;
}
