// Reads what the `prepare` hook has answered. An answer that is not understood may have meant "do not send", so it is
// refused, and never taken for "send the row as it is".

import * as z from "zod/mini";
import { quote } from "../input/text.ts";
import { parseInstant } from "../schedule/instant.ts";
import { MINUTE, startOfMinute } from "../schedule/time.ts";
import { parseZone } from "../schedule/zone.ts";
import { slackBlocks } from "./destination.ts";
import { byteLength } from "./json.ts";
import { MAX_ROW_BYTES } from "./row.ts";

const FIELDS = ["title", "body", "data", "html", "blocks", "skip", "until"];

/**
 * Gives `skip` if that is set, or else `until` if that lies ahead. Otherwise it gives the changes as JSON, which is `{}` if there are none.
 * @throws Error saying what is wrong with the answer.
 */
export function readPreparation(
  answer: unknown,
  timezone: string,
  now: number,
): { skip: unknown } | { until: number } | { changes: string } {
  const fields = answer ?? {};
  if (!isRecord(fields)) throw new Error("it must answer an object, such as { skip: true }, or nothing");
  const unknown = Object.keys(fields).find((name) => !FIELDS.includes(name));
  if (unknown !== undefined) throw new Error(`${quote(unknown)} is not a field; use ${FIELDS.join(", ")}`);
  if (fields.skip) return { skip: fields.skip };
  const until = readUntil(fields.until, timezone);
  // A hook that always named a moment just ahead would otherwise be asked again and again within one run.
  return until > now ? { until: Math.max(until, startOfMinute(now) + MINUTE) } : { changes: checkChanges(fields) };
}

function readUntil(until: unknown, timezone: string): number {
  if (until == null) return 0;
  if (typeof until === "string" || typeof until === "number" || until instanceof Date)
    return parseInstant(until, "until", parseZone(timezone)).instant;
  throw new Error("until must be a Date, epoch milliseconds or ISO 8601");
}

/** A list, a `Response` or an `Error` has no fields of ours, and would pass for an empty answer. */
function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]";
}

function checkChanges({ title, body, data, html, blocks }: Record<string, unknown>): string {
  if (title !== undefined && (typeof title !== "string" || !title.trim()))
    throw new Error("title must be text that is not empty");
  if (body != null && typeof body !== "string") throw new Error("body must be text or null");
  if (html != null && typeof html !== "string") throw new Error("html must be text");
  if (blocks != null && !z.safeParse(slackBlocks, blocks).success)
    throw new Error("blocks must be a list of 1 to 50 Slack blocks");
  const changes = JSON.stringify({
    title,
    body,
    json: JSON.stringify(data),
    html: html ?? undefined,
    blocks: blocks ?? undefined,
  });
  if (byteLength(changes) > MAX_ROW_BYTES) throw new Error("its answer is over 256 KB");
  return changes;
}
