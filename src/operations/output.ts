import * as z from "zod/mini";
import { toIso } from "../schedule/time.ts";

export const isoTime = z.iso.datetime();
export const optionalText = z.nullable(z.string());

/** Every time in the tables is in a column whose name ends in `_at` or `_since`, and JSON gives them as ISO 8601. */
export function withIsoTimes(row: object): Record<string, unknown> {
  return Object.fromEntries(
    Object.entries(row).map(([name, value]) => [
      name,
      typeof value === "number" && /_(at|since)$/.test(name) ? toIso(value) : value,
    ]),
  );
}
