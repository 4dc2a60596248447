// Lines as they are stored: which there are, and putting rows into them without claiming them.

import { type SQL, sql } from "drizzle-orm";
import type { Place } from "../../notification/line.ts";
import { constant, mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId } from "../../runtime/lease-statements.ts";
import { forEachItem, listOf } from "../json-rows.ts";
import { UNCLAIMED } from "./claims.ts";

export interface StoredLine {
  name: string;
  /** The place of its first row that could be claimed. Null if live runs have them all. */
  front: Place | null;
}

export interface Parking {
  id: string;
  /** With `updated_at`, which a REPLACE changes, this shows that the row is as it was when it was read. */
  revision: number;
  updated_at: number;
  waiting_on: string;
  waiting_for: string;
  next_fire_at: number;
}

/** Moves the rows for one destination from the provider's line to that of their own lane. */
export interface Move {
  from: string;
  to: string;
  destination: string;
}

const ROWS_PER_MOVE = 1000;

const nameAfter = (name: SQL) =>
  sql`(SELECT min(waiting_on) FROM notifications WHERE waiting_on > ${name} AND paused = 0)`;

/** A table of every line's `name`. It hops from one name to the next in the index, so a line's length costs nothing. */
export const LINE_NAMES = sql`(WITH RECURSIVE line (name) AS (
    SELECT ${nameAfter(sql`''`)} UNION ALL SELECT ${nameAfter(sql`name`)} FROM line WHERE name IS NOT NULL)
  SELECT name FROM line WHERE name IS NOT NULL)`;

/** A table of the lanes that can hold up a line: those that it names, and their providers' lanes. */
export function lanesBehind(line: SQL): SQL {
  const named = sql`json_each(iif(${line} GLOB '[[]*', ${line}, json_array(${line})))`;
  const upTo = (mark: string) => sql`substr(value, 1, instr(value, ${mark}) - 1)`;
  return sql`(SELECT value FROM ${named}
    UNION SELECT iif(value GLOB 'webhook:*', ${upTo("#")}, ${upTo(":")}) FROM ${named})`;
}

/** Every line, or those of `names` that still have rows. */
export function readLines(names?: string[]): Operation<StoredLine[]> {
  if (names?.length === 0) return constant([]);
  const inLine = sql`FROM notifications INDEXED BY duebell_lines WHERE waiting_on = name AND paused = 0`;
  const lines = names
    ? sql`(SELECT value AS name FROM ${listOf(names)} WHERE EXISTS (SELECT 1 ${inLine}))`
    : LINE_NAMES;
  const found = query<{ name: string; front: string | null }>(sql`SELECT name, (
      SELECT json_object('rank', rank, 'at', occurrence_at) ${inLine} AND ${UNCLAIMED}
      ORDER BY rank, occurrence_at LIMIT 1) AS front
    FROM ${lines}`);
  return mapResult(found, (rows) => rows.map(({ name, front }) => ({ name, front: JSON.parse(front ?? "null") })));
}

/** Counts the rows in these lines, giving up at `most`. */
export function countInLines(names: string[], most: number): Operation<number> {
  if (names.length === 0) return constant(0);
  const counted = query<{ rows: number }>(sql`SELECT count(*) AS rows FROM (
    SELECT 1 FROM notifications WHERE waiting_on IN ${listOf(names)} AND paused = 0 LIMIT ${most})`);
  return mapResult(counted, ([row]) => row?.rows ?? 0);
}

/** A row that has been edited or claimed since it was read is left alone. */
export function parkRows(rows: Parking[], lease: LeaseId, now: number): Operation {
  return write(
    ...forEachItem(
      rows,
      (item) => sql`UPDATE notifications SET
          waiting_on = item.value ->> 'waiting_on', waiting_for = item.value ->> 'waiting_for',
          wait_reason = 'lane', waiting_since = ${now}, next_fire_at = item.value ->> 'next_fire_at',
          occurrence_at = coalesce(occurrence_at, CAST(next_fire_at AS INTEGER)),
          revision = revision + 1, updated_at = ${now}
        FROM ${item}
        WHERE notifications.id = item.value ->> 'id' AND revision = item.value ->> 'revision'
          AND updated_at = item.value ->> 'updated_at' AND ${holdsLease(lease)}`,
    ),
  );
}

/** Answers whether all the rows have been moved, or the operation must be run again. */
export function moveRows({ from, to, destination }: Move, lease: LeaseId): Operation<boolean> {
  const moved = query<{ rows: number }>(
    sql`UPDATE notifications SET waiting_on = ${to} WHERE ${holdsLease(lease)} AND id IN (
          SELECT id FROM notifications INDEXED BY duebell_waiting
          WHERE waiting_on = ${from} AND waiting_for = ${destination} AND paused = 0 AND claim_token IS NULL
          ORDER BY occurrence_at LIMIT ${ROWS_PER_MOVE})`,
    sql`SELECT changes() AS rows`,
  );
  return mapResult(moved, ([row]) => (row?.rows ?? 0) < ROWS_PER_MOVE);
}
