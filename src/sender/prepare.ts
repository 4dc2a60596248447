import type { AnyBlock } from "@slack/types";
import { aboutRow, type Occurrence } from "../delivery/rules/occurrence.ts";
import { ALERTS } from "../notification/own-rows.ts";
import { readPreparation } from "../notification/preparation.ts";
import { type ClaimedRow, type Item, notificationId } from "../notification/row.ts";
import { Answers, callWithAll } from "../runtime/batched.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import type { Call } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { aboutAll } from "../runtime/errors.ts";
import type { HookContext } from "../runtime/hooks.ts";
import { describeError } from "../runtime/log.ts";
import { askHook, type Run } from "../runtime/run.ts";
import { type Content, contentOf, itemsOf } from "../sends/content.ts";
import { savePrepared } from "../store/queue/claims.ts";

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

export type Prepared =
  | { kind: "content"; content: Content; asIs?: boolean }
  | { kind: "skip"; reason: string | undefined }
  | { kind: "failed"; message: string }
  | { kind: "withdrawn"; code: "withdrawn" | "out_of_budget" };

interface Unsaved {
  row: ClaimedRow;
  prepared: string;
}

/** Finds out what occurrences say, once for each. New content is stored before it is sent, so that all get the same. */
export class Preparer {
  readonly #hook: Prepare | undefined;
  readonly #run: Run;
  readonly #call: Call;
  readonly #upcoming: () => Occurrence[];
  readonly #answers: Answers<Occurrence, Preparation>;
  readonly #contents = new WeakMap<Occurrence, Promise<Prepared>>();
  #hasAnswered = false;

  /** `upcoming` gives the occurrences that are sent next. */
  constructor(hook: Prepare | undefined, run: Run, call: Call, upcoming: () => Occurrence[]) {
    this.#hook = hook;
    this.#run = run;
    this.#call = call;
    this.#upcoming = upcoming;
    this.#answers = new Answers(hook, async (occurrences) => {
      const rows = occurrences.map(({ row }) => row);
      const ask = (context: HookContext<Env>) => callWithAll(hook as Prepare, rows.map(describe), context);
      const answers = await askHook(run, "prepare", aboutAll(rows.map(aboutRow)), ask);
      this.#hasAnswered = true;
      return answers;
    });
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

  /** `later` are the occurrences that follow these in the same request. */
  contentsOf(occurrences: Occurrence[], later: Occurrence[]): Promise<Prepared[]> {
    const fresh = [...new Set(occurrences)].filter((one) => !this.#contents.has(one));
    const upcoming = () => [...fresh, ...later, ...this.#upcoming()].filter(({ row }) => this.#needsHook(row));
    const all = Promise.all(fresh.map((one) => this.#prepare(one, upcoming))).then((drafts) => this.#save(drafts));
    for (const [index, one] of fresh.entries())
      this.#contents.set(
        one,
        all.then((contents) => contents[index] as Prepared),
      );
    return Promise.all(occurrences.map((one) => this.#contents.get(one) as Promise<Prepared>));
  }

  #needsHook({ event, tag, prepared }: ClaimedRow): boolean {
    // An alert may be about this very hook.
    return this.#hook !== undefined && event === null && tag !== ALERTS && prepared === null;
  }

  async #prepare(occurrence: Occurrence, upcoming: () => Occurrence[]): Promise<Prepared | Unsaved> {
    const { row } = occurrence;
    if (!this.#needsHook(row)) return { kind: "content", content: contentOf(row) };
    let answer: Preparation;
    try {
      answer = await this.#answers.about(occurrence, upcoming);
      const read = readPreparation(answer);
      if ("skip" in read) return { kind: "skip", reason: read.skip === true ? undefined : describeError(read.skip) };
      const prepared = read.changes;
      return prepared === "{}" ? { kind: "content", content: contentOf(row), asIs: true } : { row, prepared };
    } catch (error) {
      if (error instanceof BudgetSpent) return { kind: "withdrawn", code: "out_of_budget" };
      // What the hook has thrown itself has been told already.
      if (answer !== undefined) void this.#run.errors.tell(error, "prepare", aboutRow(row));
      return { kind: "failed", message: `prepare failed: ${describeError(error)}` };
    }
  }

  async #save(drafts: (Prepared | Unsaved)[]): Promise<Prepared[]> {
    const unsaved = drafts.filter((one) => "row" in one);
    const canSave = unsaved.length > 0 && this.#run.budget.spareCalls > 0;
    const saved = canSave ? await this.#call(savePrepared(unsaved)) : [];
    return drafts.map((one) => {
      if (!("row" in one)) return one;
      if (!saved.includes(one.row.id)) return { kind: "withdrawn", code: canSave ? "withdrawn" : "out_of_budget" };
      one.row.prepared = one.prepared;
      return { kind: "content", content: contentOf(one.row) };
    });
  }
}

function describe(row: ClaimedRow): DueNotification {
  const { title, body, json } = contentOf(row);
  const items = itemsOf(row);
  return {
    ...describeContent({ ...row, id: notificationId(row), title, body, data: json }),
    channels: JSON.parse(row.channels),
    tenant: row.tenant,
    topic: row.topic,
    digest: items[0]?.digest ?? null,
    items: items.map(describeContent),
  };
}

function describeContent({ id, occurrence_at, title, body, data, tag, user_id }: Item): DueContent {
  return { id, occurrence_at: new Date(occurrence_at), title, body, data: JSON.parse(data ?? "null"), tag, user_id };
}
