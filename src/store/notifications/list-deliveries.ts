import { sql } from "drizzle-orm";
import type { deliveryLog } from "../../../drizzle/deliveries.ts";
import { OUTCOMES } from "../../notification/own-rows.ts";
import { spellingsOf } from "../../notification/spellings.ts";
import { mapResult, type Operation, query } from "../../runtime/database.ts";
import { columnList } from "../json-rows.ts";
import { hasKey } from "../keys.ts";

export type ListedDelivery = typeof deliveryLog.$inferSelect & {
  /** On an item's record, the digest that carried it. */
  digest_id: string | null;
  /** The first 1,000 characters of its kept copy's title, if there is a copy. */
  title: string | null;
  /** Its place in the list. */
  position: Position;
};

export type Position = (string | number)[];

/** Every field that is given must match. */
export interface DeliveryFilter {
  id?: string;
  user_id?: string;
  tag?: string;
  tenant?: string;
}

const LISTED = sql`notification_id, tag, user_id, tenant, topic, occurrence_at, delivery_key, channel, destination, outcome,
  error_code, error, provider_id, duration_ms, attempted_at, digest_id`;
const TITLE = sql`(SELECT substr(title, 1, 1000) FROM duebell_sent AS copy
  WHERE copy.id = notification_id AND copy.occurrence_at = record.occurrence_at)`;
/** The order of the indexes by user, tag and tenant, which end in the table's key. */
const BY_TIME = ["attempted_at", "notification_id", "occurrence_at", "destination_id", "attempt"];
/** The table's key gives a notification's occurrences in order, and only one of them is sorted at a time. */
const BY_OCCURRENCE = ["occurrence_at", "attempted_at", "notification_id", "destination_id", "attempt"];

export const POSITION_LENGTH = BY_TIME.length;

/** Newest first: by occurrence for one notification, and otherwise by attempt. Only a list by id has outcome events. */
export function listDeliveries(filter: DeliveryFilter, limit: number, after?: Position): Operation<ListedDelivery[]> {
  const { id, user_id, tag, tenant } = filter;
  const given = Object.entries({ notification_id: id, user_id, tag, tenant }).filter(([, key]) => key !== undefined);
  const [[sought, key], ...others] = given as [[string, string], ...[string, string][]];
  const columns = id === undefined ? BY_TIME : BY_OCCURRENCE;
  const [position, order] = [columnList(columns), columnList(columns.map((column) => `${column} DESC`))];
  const conditions = [
    ...others.map(([column, other]) => hasKey(`+${column}`, other)),
    ...(id === undefined ? [sql.raw(`tag IS NOT '${OUTCOMES}'`)] : []),
    after ? sql`(${position}) < ${after}` : sql`true`,
  ];
  // Each spelling of the key is a stretch of the index of its own. Read together, they would have to be sorted whole.
  const stretches = spellingsOf(key).map(
    (spelling) => sql`SELECT * FROM (SELECT * FROM duebell_deliveries
      WHERE ${sql.raw(sought)} = ${spelling} AND ${sql.join(conditions, sql` AND `)} ORDER BY ${order} LIMIT ${limit})`,
  );
  const page = query<Omit<ListedDelivery, "position"> & { position: string }>(
    sql`SELECT ${LISTED}, ${TITLE} AS title, json_array(${position}) AS position
      FROM (SELECT * FROM (${sql.join(stretches, sql` UNION ALL `)}) ORDER BY ${order} LIMIT ${limit}) AS record
      ORDER BY ${order}`,
  );
  return mapResult(page, (rows) => rows.map((row) => ({ ...row, position: JSON.parse(row.position) })));
}
