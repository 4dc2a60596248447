import type { AnyBlock } from "@slack/types";
import * as z from "zod/mini";
import type { Message } from "../../channels/channel.ts";
import { composeDigest } from "../../digests/compose.ts";
import { slackBlocks } from "../../notification/destination.ts";
import { byteLength } from "../../notification/json.ts";
import { type ClaimedRow, type Item, MAX_ROW_BYTES, notificationId } from "../../notification/row.ts";
import { BudgetSpent } from "../../runtime/budget.ts";
import type { Call } from "../../runtime/database.ts";
import type { Env } from "../../runtime/env.ts";
import { callHook, type HookContext } from "../../runtime/hooks.ts";
import { describeError } from "../../runtime/log.ts";
import { type Run, withChannelTimeout } from "../../runtime/run.ts";
import { savePrepared } from "../../store/queue/claims.ts";
import type { Occurrence } from "../rules/occurrence.ts";

/** What `prepare` is told of a notification, or of an item of a digest. */
export interface DueContent {
  /** Its id. For a leftover, that of its series. */
  id: string;
  /** The occurrence's own time, which stays the same through retries. */
  occurrence_at: Date;
  /** As it is stored. For a digest, as it would be sent. */
  title: string;
  /** As it is stored. For a digest, as it would be sent. */
  body: string | null;
  /** The row's `data`, parsed. */
  data: unknown;
  /** The row's tag. */
  tag: string | null;
  /** The row's user. */
  user_id: string | null;
}

/** The notification that is about to be sent. */
export interface DueNotification extends DueContent {
  /** Its destinations, as they are stored. */
  channels: ({ type: string } & Record<string, unknown>)[];
  /** A digest's key. Null on any other notification. */
  digest: string | null;
  /** A digest's items, earliest first. Empty on any other notification. */
  items: DueContent[];
}

/** Fresh content for this occurrence, or nothing to send the row as it is. What you leave out stays. */
export type Preparation =
  | {
      /** Plain text. */
      title?: string;
      /** Plain text. */
      body?: string | null;
      /** For its webhooks. */
      data?: unknown;
      /** For its e-mails. Escaping is up to you. */
      html?: string;
      /** For its Slack messages. Escaping is up to you. */
      blocks?: AnyBlock[];
      /** Sends it to nobody. Text is kept as the reason. */
      skip?: boolean | string;
    }
  | undefined;

/** Called just before an occurrence's first send. Retries and replays reuse its answer. */
export type Prepare<Bindings = Env> = (
  notification: DueNotification,
  context: HookContext<Bindings>,
) => Preparation | Promise<Preparation>;

export type Content = Pick<Message<unknown>, "title" | "body" | "json" | "html" | "blocks" | "items">;

export type Prepared =
  | { kind: "content"; content: Content; asIs?: boolean }
  | { kind: "skip"; reason: string | undefined }
  | { kind: "failed"; message: string }
  | { kind: "withdrawn"; code: "withdrawn" | "out_of_budget" };

/** Finds out what occurrences say, once for each. New content is stored before it is sent, so that all get the same. */
export class Preparer {
  readonly #hook: Prepare | undefined;
  readonly #run: Run;
  readonly #call: Call;
  readonly #answers = new WeakMap<Occurrence, Promise<Prepared>>();
  #hasAnswered = false;

  constructor(hook: Prepare | undefined, run: Run, call: Call) {
    this.#hook = hook;
    this.#run = run;
    this.#call = call;
  }

  /**
   * How many occurrences may be prepared at the same time. If they all ran out of calls together, none would finish,
   * and the next tick would do the same. The first goes alone, to show how many calls one takes.
   */
  get room(): number {
    if (!this.#hook) return Infinity;
    const { spareCalls, costliestHook } = this.#run.budget;
    const room = Math.floor(spareCalls / (2 * costliestHook + 2));
    return this.#hasAnswered ? room : Math.min(room, 1);
  }

  contentOf(occurrence: Occurrence): Promise<Prepared> {
    const answer = this.#answers.get(occurrence) ?? this.#prepare(occurrence.row);
    this.#answers.set(occurrence, answer);
    return answer;
  }

  async #prepare(row: ClaimedRow): Promise<Prepared> {
    const original = storedContent(row);
    if (row.event !== null) return { kind: "content", content: { ...original, json: row.event } };
    const withChanges = (changes: string): Content => ({ ...original, ...JSON.parse(changes) });
    if (row.prepared !== null || !this.#hook) return { kind: "content", content: withChanges(row.prepared ?? "{}") };

    let changes: string;
    try {
      const answer = await this.#ask(this.#hook, row);
      if (answer?.skip) return { kind: "skip", reason: answer.skip === true ? undefined : describeError(answer.skip) };
      changes = checkChanges(answer ?? {});
    } catch (error) {
      if (error instanceof BudgetSpent) return { kind: "withdrawn", code: "out_of_budget" };
      return { kind: "failed", message: `prepare failed: ${describeError(error)}` };
    }

    if (changes === "{}") return { kind: "content", content: original, asIs: true };
    if (this.#run.budget.spareCalls === 0) return { kind: "withdrawn", code: "out_of_budget" };
    const saved = await this.#call(savePrepared(row, changes));
    return saved ? { kind: "content", content: withChanges(changes) } : { kind: "withdrawn", code: "withdrawn" };
  }

  async #ask(hook: Prepare, row: ClaimedRow): Promise<Preparation> {
    const { fetch } = this.#run;
    const answer = await withChannelTimeout(this.#run, (signal) =>
      callHook(this.#run, { fetch, signal }, (context) => hook(describe(row), context)),
    );
    this.#hasAnswered = true;
    return answer;
  }
}

/** An item that goes by itself is a digest of one. */
function itemsOf(row: ClaimedRow): Item[] {
  return row.items ?? (row.digest === null ? [] : [row]);
}

function storedContent(row: ClaimedRow): Content {
  const [first, ...rest] = itemsOf(row);
  if (first) return { ...composeDigest([first, ...rest]), items: [first, ...rest] };
  return { title: row.title, body: row.body === null ? null : String(row.body), json: row.data };
}

function describe(row: ClaimedRow): DueNotification {
  const { title, body, json } = storedContent(row);
  const items = itemsOf(row);
  return {
    ...describeContent({ ...row, id: notificationId(row), title, body, data: json }),
    channels: JSON.parse(row.channels),
    digest: items[0]?.digest ?? null,
    items: items.map(describeContent),
  };
}

function describeContent({ id, occurrence_at, title, body, data, tag, user_id }: Item): DueContent {
  return { id, occurrence_at: new Date(occurrence_at), title, body, data: JSON.parse(data ?? "null"), tag, user_id };
}

function checkChanges({ title, body, data, html, blocks }: NonNullable<Preparation>): string {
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
