import { Hono } from "hono";
import * as z from "zod/mini";
import { requireToken } from "../api/auth.ts";
import { readBody } from "../api/body.ts";
import type { Env } from "../runtime/env.ts";
import { parseInstant } from "../schedule/instant.ts";
import { parseRecurrence } from "../schedule/recurrence.ts";
import { anchorSeries, nextOccurrence } from "../schedule/series.ts";
import { toIso } from "../schedule/time.ts";
import { parseZone } from "../schedule/zone.ts";
import { newNotification, time } from "./input/schemas.ts";

const DEFAULT_COUNT = 10;

export const previewRequest = z.strictObject({
  recurrence: z.string(),
  timezone: newNotification.shape.timezone,
  next_fire_at: z.optional(time),
  ends_at: newNotification.shape.ends_at,
  count: z.optional(z.int().check(z.minimum(1), z.maximum(1000))),
});

export function previewRoutes(): Hono<{ Bindings: Env }> {
  return new Hono<{ Bindings: Env }>().post("/v1/preview", requireToken, async (c) =>
    c.json({ occurrences: preview(await readBody(c, previewRequest), Date.now()).map(toIso) }),
  );
}

function preview(request: z.infer<typeof previewRequest>, now: number): number[] {
  const { recurrence, timezone, next_fire_at = now, ends_at = null, count = DEFAULT_COUNT } = request;
  const rule = parseRecurrence(recurrence);
  const named = timezone === undefined ? undefined : parseZone(timezone);
  const zone = named ?? parseZone("UTC");
  const { instant, wall } = parseInstant(next_fire_at, "next_fire_at", named);
  const endsAt = ends_at === null ? Infinity : parseInstant(ends_at, "ends_at", named).instant;
  const anchor = anchorSeries(rule, zone, instant, wall);

  const occurrences: number[] = [];
  while (occurrences.length < count) {
    const next = nextOccurrence(rule, zone, anchor, occurrences.at(-1) ?? instant - 1);
    if (next === null || next > endsAt) break;
    occurrences.push(next);
  }
  return occurrences;
}
