// A hook takes one thing at a time, so one that makes a query costs a call for each row. A batched hook takes many.

import type { HookContext } from "./hooks.ts";

export const MOST_AT_ONCE = 100;

const TAKES_MANY = Symbol.for("duebell.batched");

type Hook<Item, Context, Answer> = (item: Item, context: Context) => Answer | Promise<Answer>;
// biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement must fit.
type BatchHook<Item, Context, Answer> = Hook<Item[], Context, Answer[] | void>;
/** Inside `createWorker({…})` with no type argument, TypeScript has nothing to infer the second argument from. */
type UsualContext<Item> = Item extends { kind: string } ? Cloudflare.Env : HookContext<Cloudflare.Env>;

/**
 * Makes `prepare`, `resolveSecret` or `onOutcome` from a function that takes up to 100 of that hook's first argument. It
 * answers with a list in the same order, or with nothing.
 */
export function batched<Item, Context = UsualContext<Item>, Answer = undefined>(
  many: BatchHook<Item, Context, Answer>,
): (item: Item, context: Context) => Promise<Answer | undefined> {
  if (typeof many !== "function") throw new TypeError("batched takes a function");
  const hook = async (item: Item, context: Context): Promise<Answer | undefined> =>
    (await callWithAll(hook, [item], context))[0];
  return Object.assign(hook, { [TAKES_MANY]: many });
}

export function isBatched(hook: object | undefined): boolean {
  return hook !== undefined && TAKES_MANY in hook;
}

/** A hook that is not batched can be given only one item. */
export async function callWithAll<Item, Context, Answer>(
  hook: Hook<Item, Context, Answer>,
  items: Item[],
  context: Context,
): Promise<(Answer | undefined)[]> {
  const many: BatchHook<Item, Context, Answer> | undefined = Reflect.get(hook, TAKES_MANY);
  if (!many) return [await hook(items[0] as Item, context)];
  const answers = (await many([...items], context)) ?? items.map(() => undefined);
  if (Array.isArray(answers) && answers.length === items.length) return answers;
  throw new Error(`it was given a list of ${items.length}, and must answer with as many, or with nothing`);
}
