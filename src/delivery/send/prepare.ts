import type { Message } from "../../channels/channel.ts";
import { byteLength } from "../../notification/json.ts";
import { type ClaimedRow, MAX_ROW_BYTES, notificationId } from "../../notification/row.ts";
import { BudgetSpent, type Fetch } from "../../runtime/budget.ts";
import { withTimeout } from "../../runtime/clock.ts";
import { describeError } from "../../runtime/log.ts";
import type { Run } from "../../runtime/run.ts";
import type { Env } from "../../runtime/settings.ts";
import { savePrepared } from "../../store/queue/claims.ts";
import type { Writer } from "../record/writer.ts";
import type { Occurrence } from "../rules/occurrence.ts";

export interface DueNotification {
  id: string;
  occurrence_at: Date;
  title: string;
  body: string | null;
  data: unknown;
  tag: string | null;
  user_id: string | null;
}

/** Fresh content for this occurrence; or `skip`, which may give a reason; or nothing, to send the row as it is. */
export type Preparation = { title?: string; body?: string | null; data?: unknown; skip?: boolean | string } | undefined;

/** Called just before an occurrence's first send. Retries and replays reuse its answer. */
export type Prepare<Bindings = Env> = (
  notification: DueNotification,
  context: { env: Bindings; signal: AbortSignal; fetch: Fetch },
) => Preparation | Promise<Preparation>;

export type Content = Pick<Message<unknown>, "title" | "body" | "json">;

export type Prepared =
  | { kind: "content"; content: Content }
  | { kind: "skip"; reason: string | undefined }
  | { kind: "failed"; message: string }
  | { kind: "withdrawn" };

/** What an occurrence says. New content is stored before it is sent, so that every destination gets the same. */
export async function prepareOccurrence(
  occurrence: Occurrence,
  prepare: Prepare | undefined,
  run: Run,
  writer: Writer,
): Promise<Prepared> {
  const { row } = occurrence;
  const original = { title: row.title, body: row.body === null ? null : String(row.body), json: row.data };
  if (row.prepared !== null || !prepare)
    return { kind: "content", content: { ...original, ...JSON.parse(row.prepared ?? "{}") } };

  let changes: string;
  try {
    const { env, fetch, settings } = run;
    const answer = await withTimeout(settings.channelTimeoutMs, (signal) =>
      prepare(describe(row), { env, signal, fetch }),
    );
    if (answer?.skip) return { kind: "skip", reason: answer.skip === true ? undefined : describeError(answer.skip) };
    changes = checkChanges(answer ?? {});
  } catch (error) {
    if (error instanceof BudgetSpent) return { kind: "withdrawn" };
    return { kind: "failed", message: `prepare failed: ${describeError(error)}` };
  }

  if (changes === "{}") occurrence.preparedAsIs = true;
  else if (!(await writer.run(savePrepared(row, changes)))) return { kind: "withdrawn" };
  return { kind: "content", content: { ...original, ...JSON.parse(changes) } };
}

function describe(row: ClaimedRow): DueNotification {
  const { title, body, tag, user_id } = row;
  const data: unknown = JSON.parse(row.data ?? "null");
  return { id: notificationId(row), occurrence_at: new Date(row.occurrence_at), title, body, data, tag, user_id };
}

function checkChanges({ title, body, data }: NonNullable<Preparation>): string {
  if (title !== undefined && (typeof title !== "string" || !title.trim()))
    throw new Error("title must be text that is not empty");
  if (body != null && typeof body !== "string") throw new Error("body must be text or null");
  const changes = JSON.stringify({ title, body, json: JSON.stringify(data) });
  if (byteLength(changes) > MAX_ROW_BYTES) throw new Error("its answer is over 256 KB");
  return changes;
}
