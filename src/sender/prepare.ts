import type { AnyBlock } from "@slack/types";
import { ALERTS } from "../notification/own-rows.ts";
import { readPreparation } from "../notification/preparation.ts";
import { type CurrentRow, type Item, notificationId } from "../notification/row.ts";
import { Answers } from "../runtime/answers.ts";
import { callWithAll } from "../runtime/batched.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import { sleep } from "../runtime/clock.ts";
import type { Env } from "../runtime/env.ts";
import { aboutAll } from "../runtime/errors.ts";
import type { HookContext } from "../runtime/hooks.ts";
import type { LeaseId } from "../runtime/lease-statements.ts";
import { describeError } from "../runtime/log.ts";
import { askHook, type Run } from "../runtime/run.ts";
import { contentOf, itemsOf } from "../sends/content.ts";
import { SIZES } from "../sends/scope.ts";
import { aboutRow } from "../sends/subject.ts";
import type { ClaimedSend } from "./sql/claims.ts";
import { type SavedAnswer, savePrepared } from "./sql/sends.ts";

/** How often to see whether the hook has given all its answers. */
const GATHER_MS = 20;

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
  /** The row's tenant. */
  tenant: string | null;
  /** The row's topic. */
  topic: string | null;
  /** The row's zone. */
  timezone: string;
  /** The row's priority. */
  priority: CurrentRow["priority"];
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
      /** The row waits, and is prepared again then. A time with no offset is in the row's `timezone`. */
      until?: Date | number | string | null;
    }
  | undefined;

/** Called just before an occurrence's first send. Retries and replays reuse its answer. */
export type Prepare<Bindings = Env> = (
  notification: DueNotification,
  context: HookContext<Bindings>,
) => Preparation | Promise<Preparation>;

/** A send is `withdrawn` if its row was edited before the answer could be stored. */
export type Prepared =
  | { kind: "content"; prepared: string | null }
  | { kind: "skip"; reason: string | undefined }
  | { kind: "failed"; message: string }
  | { kind: "postponed" }
  | { kind: "withdrawn" };

/** Finds out what occurrences say. An answer is stored before it is used, and the first to be stored is the one for all. */
export class Preparer {
  readonly #run: Run;
  readonly #lease: LeaseId;
  readonly #answers: Answers<CurrentRow, Preparation> | undefined;
  /** By the row's id and revision, for as long as the hook is being asked. */
  readonly #asking = new Map<string, Promise<Prepared>>();
  #nextSave: { answers: Parameters<typeof savePrepared>[0]; stored: Promise<Map<string, string | null>> } | undefined;

  constructor(hook: Prepare | undefined, run: Run, lease: LeaseId) {
    this.#run = run;
    this.#lease = lease;
    this.#answers =
      hook &&
      new Answers(run, hook, (rows) =>
        askHook(run, "prepare", aboutAll(rows.map(aboutRow)), (context) =>
          callWithAll(hook, rows.map(describe), context),
        ),
      );
  }

  /** @throws BudgetSpent if the run cannot afford to ask, or to store the answer. */
  async prepare(send: ClaimedSend): Promise<Prepared> {
    const { id, revision, event, tag, prepared } = send.row;
    if (prepared !== null) return readStored(prepared);
    // An alert may be about this very hook.
    if (!this.#answers || event !== null || tag === ALERTS) return { kind: "content", prepared };
    const version = `${revision} ${id}`;
    const asking =
      this.#asking.get(version) ?? this.#ask(send, this.#answers).finally(() => this.#asking.delete(version));
    this.#asking.set(version, asking);
    return asking;
  }

  async #ask(send: ClaimedSend, answers: Answers<CurrentRow, Preparation>): Promise<Prepared> {
    let answer: Preparation;
    let saved: SavedAnswer;
    try {
      answer = await answers.about(send.row);
      const read = readPreparation(answer, send.row.timezone, this.#run.clock.now());
      if ("skip" in read)
        saved = { prepared: JSON.stringify({ skip: read.skip === true || describeError(read.skip) }) };
      else saved = "until" in read ? read : { prepared: read.changes };
    } catch (error) {
      if (error instanceof BudgetSpent) throw error;
      // What the hook has thrown itself has been told already.
      if (answer !== undefined) void this.#run.errors.tell(error, "prepare", aboutRow(send.row));
      return { kind: "failed", message: `prepare failed: ${describeError(error)}` };
    }
    const stored = await this.#save(send, saved);
    if (stored === undefined) return { kind: "withdrawn" };
    return stored === null ? { kind: "postponed" } : readStored(stored);
  }

  async #save({ key, claim, row: { id } }: ClaimedSend, saved: SavedAnswer): Promise<string | null | undefined> {
    this.#nextSave ??= { answers: [], stored: this.#store() };
    this.#nextSave.answers.push({ key, claim, id, ...saved });
    return (await this.#nextSave.stored).get(id);
  }

  /** Answers that come one by one would use up the run's calls, so it waits a little for those that are still to come. */
  async #store(): Promise<Map<string, string | null>> {
    const { budget, db, clock, settings } = this.#run;
    const latest = clock.now() + SIZES[settings.plan].writeEveryMs / 2;
    do await sleep(GATHER_MS);
    while (this.#answers?.isAsking && clock.now() < latest);
    const answers = this.#nextSave?.answers ?? [];
    this.#nextSave = undefined;
    if (budget.spareCalls === 0) throw new BudgetSpent("the run has no calls left");
    return db.run(savePrepared(answers, this.#lease, clock.now()));
  }
}

function readStored(prepared: string): Prepared {
  if (!prepared.startsWith('{"skip":')) return { kind: "content", prepared };
  const { skip } = JSON.parse(prepared);
  return { kind: "skip", reason: skip === true ? undefined : skip };
}

function describe(row: CurrentRow): DueNotification {
  const { title, body, json } = contentOf(row);
  const items = itemsOf(row);
  return {
    ...describeContent({ ...row, id: notificationId(row), title, body, data: json }),
    channels: JSON.parse(row.channels),
    tenant: row.tenant,
    topic: row.topic,
    timezone: row.timezone,
    priority: row.priority,
    digest: items[0]?.digest ?? null,
    items: items.map(describeContent),
  };
}

function describeContent({ id, occurrence_at, title, body, data, tag, user_id }: Item): DueContent {
  return { id, occurrence_at: new Date(occurrence_at), title, body, data: JSON.parse(data ?? "null"), tag, user_id };
}
