// Lines as they are stored: putting rows into them, and finding out which there are.

import { type SQL, sql } from "drizzle-orm";
import { type LineKey, RANKS } from "../../notification/line.ts";
import type { Row } from "../../notification/row.ts";
import { constant, mapResult, type Operation, query, write } from "../../runtime/database.ts";
import { holdsLease, type LeaseId, LIVE_RUNS } from "../../runtime/lease-statements.ts";
import { columnList, forEachItem, itemFields, listOf } from "../json-rows.ts";
import { OWN_TIME, UNCLAIMED } from "./claims.ts";

const JOINED = ["lines", "next_fire_at", "waiting_since", "standings"] as const;

/** With `updated_at`, which a REPLACE changes, the revision shows that the row is as it was when it was read. */
export type Joining = Pick<Row, "id" | "revision" | "updated_at" | (typeof JOINED)[number]>;

/** A row that has been edited or claimed since it was read is left alone. */
export function joinLines(rows: Joining[], lease: LeaseId, now: number): Operation {
  return write(
    ...forEachItem(
      rows,
      (item) => sql`UPDATE notifications SET (${columnList(JOINED)}) = (${itemFields(JOINED)}),
          occurrence_at = ${OWN_TIME}, wait_reason = NULL, revision = revision + 1, updated_at = ${now}
        FROM ${item}
        WHERE notifications.id = item.value ->> 'id' AND revision = item.value ->> 'revision'
          AND updated_at = item.value ->> 'updated_at' AND ${holdsLease(lease)}`,
    ),
  );
}

/** Each entry of a line, with its row. */
export const ENTRIES = sql`duebell_lines AS entry CROSS JOIN notifications USING (id)`;

/** The lines of one rank: those of one lane, or all. */
export interface Stretch {
  rank: number;
  lane?: string;
}

/** Bounds the time for which one statement can keep the database busy. */
const MOST_LINES = 200_000;

export interface Search {
  stretches?: Stretch[];
  /** Only rows that meet this count. */
  where?: SQL;
  most?: number;
}

/**
 * A table of the lines, with the `rank`, `lane` and `tenant` of each and the `at` and `id` of its first row. It hops
 * from one line to the next in the index, so a line's length costs nothing.
 */
export function fronts({ stretches = RANKS.map((rank) => ({ rank })), where, most = MOST_LINES }: Search = {}): SQL {
  const firstAfter = (rank: SQL, key: SQL) => sql`(SELECT json_array(entry.lane, entry.tenant, entry.at, entry.id)
    FROM ${where ? ENTRIES : sql`duebell_lines AS entry`}
    WHERE entry.rank = ${rank} AND (entry.lane, entry.tenant, entry.at) > (${key}) AND ${where ?? sql`true`}
    ORDER BY entry.lane, entry.tenant, entry.at, entry.id LIMIT 1)`;
  return sql`(WITH RECURSIVE hop (rank, only, front) AS (
      SELECT stretch.value ->> 'rank', stretch.value ->> 'lane',
        ${firstAfter(sql`stretch.value ->> 'rank'`, sql`coalesce(stretch.value ->> 'lane', ''), '', -1e19`)}
      FROM json_each(${JSON.stringify(stretches)}) AS stretch WHERE EXISTS (SELECT 1 FROM duebell_lines)
      UNION ALL SELECT rank, only, ${firstAfter(sql`hop.rank`, sql`hop.front ->> 0, hop.front ->> 1, 1e19`)}
      FROM hop WHERE front ->> 0 = coalesce(only, front ->> 0) LIMIT ${most + stretches.length})
    SELECT rank, front ->> 0 AS lane, front ->> 1 AS tenant, front ->> 2 AS at, front ->> 3 AS id
    FROM hop WHERE front ->> 0 = coalesce(only, front ->> 0))`;
}

/** For a row of `fronts` that is named `line`: its provider's lane, which is its own unless that is part of another. */
export const PROVIDER = sql`coalesce((SELECT place.value ->> 'within' FROM notifications AS first, json_each(first.lines) AS place
  WHERE first.id = line.id AND place.value ->> 'lane' = line.lane), line.lane)`;

export const IS_HELD = sql`EXISTS (SELECT 1 FROM held_destinations WHERE lane IN (line.lane, ${PROVIDER}))`;

/**
 * The lines that have a row to claim: first those whose lane was tried longest ago, and then by age. If there are more
 * than `keep`, each kind of lane has an equal part of them, and so have the held lanes of each kind.
 */
export function findLines(search: Omit<Search, "where">, keep: number): Operation<LineKey[]> {
  if (search.stretches?.length === 0) return constant([]);
  return query<LineKey>(sql`SELECT rank, lane, line.tenant FROM ${fronts({ ...search, where: UNCLAIMED })} AS line
    LEFT JOIN duebell_lanes AS known USING (lane)
    ORDER BY row_number() OVER (
      PARTITION BY rank, substr(lane, 1, instr(lane, ':')), lane IN (SELECT lane FROM held_destinations)
      ORDER BY coalesce(known.tried_at, 0), at), coalesce(known.tried_at, 0), at
    LIMIT ${keep}`);
}

/** Whether some line could be worked by `time` and no run is working its lane, and how many lines were looked at. */
export function anyLineOpen(time: number): Operation<{ isOpen: boolean; lines: number }> {
  const isBusy = sql`EXISTS (SELECT 1 FROM duebell_lanes WHERE lane IN (line.lane, ${PROVIDER})
    AND (not_before > ${time} OR worked_by IN ${LIVE_RUNS}))`;
  const found = query<{ open: number | null; lines: number }>(sql`SELECT max(NOT ${IS_HELD} AND NOT ${isBusy}) AS open,
    count(*) AS lines FROM ${fronts({ where: UNCLAIMED })} AS line`);
  return mapResult(found, ([row]) => ({ isOpen: row?.open === 1, lines: row?.lines ?? 0 }));
}

/** Counts the rows in line for these lanes, giving up at `most`. */
export function countInLines(lanes: string[], most: number): Operation<number> {
  if (lanes.length === 0) return constant(0);
  const counted = query<{ rows: number }>(sql`SELECT count(*) AS rows FROM (
    SELECT 1 FROM duebell_lines WHERE rank IN ${listOf([...RANKS])} AND lane IN ${listOf(lanes)} LIMIT ${most})`);
  return mapResult(counted, ([row]) => row?.rows ?? 0);
}
