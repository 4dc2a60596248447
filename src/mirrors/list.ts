import type { Deferred, Failed } from "../channels/outcome.ts";
import type { SlackApi } from "../channels/slack/api.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { JobContext, JobResult, JobSchedule, LocalJob } from "../jobs/job.ts";
import type { Env } from "../runtime/env.ts";
import { isColumnType, type ListColumn, type ListRow } from "./list-cells.ts";
import { type Changes, compare, type Item, type Layout } from "./list-changes.ts";
import { slackCaller, stopAt } from "./slack-caller.ts";

/** For `slackList`. */
export interface ListOptions<Bindings = Env, Name extends string = string> extends JobSchedule {
  /** The List's id, such as `F0123ABCD`. */
  list: string;
  /** The columns to keep up to date, by the names that rows use. The List's other columns are left alone. */
  columns: Record<Name, ListColumn>;
  /** The column whose value tells one row from another. */
  key: NoInfer<Name>;
  /** A secret's name: `ACME` means `SLACK_BOT_TOKEN_ACME`. */
  token?: string;
  /** Gives every row that the List should have now. */
  load(context: JobContext<Bindings>): readonly ListRow<NoInfer<Name>>[] | Promise<readonly ListRow<NoInfer<Name>>[]>;
}

/** One call to Slack. */
interface Write {
  method: "deleteMultiple" | "update" | "create";
  parts: unknown[];
}

const METHODS = {
  deleteMultiple: { argument: "ids", counter: "rows_removed" },
  update: { argument: "cells", counter: "cells_updated" },
  create: { argument: "initial_fields", counter: "rows_created" },
};

const PARTS_PER_CALL = 100;
const ITEMS_PER_PAGE = 1000;
/** Refusals that are about one row or cell, and say nothing of the others. */
const ONE_PART = /^(invalid_(option_id|date|email|phone_number|link|text_block|row_id)|(user|row|record)_not_found)$/;
/**
 * With this many, the fault is more likely in `load` than in a stray value. The other changes are made all the same.
 */
const MANY_REFUSALS = 5;

/** A job that keeps a Slack List equal to the rows that `load` gives. */
export function slackList<Bindings extends object = Env, Name extends string = string>(
  options: ListOptions<Bindings, Name>,
): LocalJob<Bindings> {
  const { list, columns, key, token, load, ...job } = options;
  checkLayout(list, { columns, key });
  return {
    ...job,
    async run(context) {
      const slack = await slackCaller(context, token);
      const rows = await load(context);
      if (!Array.isArray(rows)) throw new InvalidInput("load", "must return an array of rows");
      const items = await readItems(slack, list);
      if (!Array.isArray(items)) return stopAt(items);
      return apply(slack, list, toWrites(compare({ columns, key }, rows, items)), context);
    },
  };
}

function checkLayout(list: string, { columns, key }: Layout): void {
  if (!list) throw new InvalidInput("list", "give the id of the Slack List");
  if (!Object.hasOwn(columns ?? {}, key)) throw new InvalidInput("key", "must be the name of one of the columns");
  for (const [name, { id, type }] of Object.entries(columns)) {
    if (!id || !isColumnType(type)) throw new InvalidInput(`columns.${name}`, "needs an id, and a type such as text");
  }
}

async function readItems(slack: SlackApi, list_id: string): Promise<Item[] | Failed | Deferred> {
  type Page = { items: Item[]; response_metadata: { next_cursor?: string } };
  const items: Item[] = [];
  let cursor: string | undefined;
  do {
    const answer = await slack<Page>("slackLists.items.list", { list_id, limit: ITEMS_PER_PAGE, cursor });
    if (answer.kind !== "ok") return answer;
    items.push(...(answer.body.items ?? []));
    cursor = answer.body.response_metadata?.next_cursor;
  } while (cursor);
  return items;
}

/** Removals come first, since a List holds only so many rows. Creations take a call each, so they come last. */
function toWrites({ remove, update, create }: Changes): Write[] {
  return [
    ...inCalls("deleteMultiple", remove, PARTS_PER_CALL),
    ...inCalls("update", update, PARTS_PER_CALL),
    ...create.map((parts): Write => ({ method: "create", parts })),
  ];
}

function inCalls(method: Write["method"], parts: unknown[], size: number): Write[] {
  const length = Math.ceil(parts.length / size);
  return Array.from({ length }, (_, call) => ({ method, parts: parts.slice(call * size, (call + 1) * size) }));
}

async function apply(
  slack: SlackApi,
  list_id: string,
  writes: Write[],
  { count }: JobContext<object>,
): Promise<JobResult> {
  const refusals: string[] = [];
  let written = false;
  for (let write = writes.shift(); write; write = writes.shift()) {
    const { method, parts } = write;
    const { argument, counter } = METHODS[method];
    const answer = await slack(`slackLists.items.${method}`, { list_id, [argument]: parts });
    const divisible = method !== "create";
    if (answer.kind === "ok") {
      count({ [counter]: divisible ? parts.length : 1 });
      written = true;
    } else if (!ONE_PART.test(answer.code)) {
      // Running out of budget or into a rate limit is how a large change is meant to go.
      return written && answer.kind === "deferred" && !answer.hold ? { more: true } : stopAt(answer);
    } else if (divisible && parts.length > 1) {
      // Slack does not say which part it refused, so halving finds it and lets the rest through.
      writes.unshift(...inCalls(method, parts, Math.ceil(parts.length / 2)));
    } else refusals.push(answer.code);
  }
  if (refusals.length === 0) return {};
  const detail = `Slack refused ${refusals.length} of the changes: ${[...new Set(refusals)].join(", ")}`;
  return { outcome: refusals.length < MANY_REFUSALS ? "degraded" : "failed", detail };
}
