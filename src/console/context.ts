import type { Context } from "hono";
import { perform } from "../api/perform.ts";
import type { Staff } from "../api/staff.ts";
import { type AppOptions, requestContext } from "../api/worker-client.ts";
import type { ArgsOf, ResultOf } from "../operations/definition.ts";
import { OPERATIONS, type OperationName } from "../operations/list.ts";
import type { Database } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import type { Notice } from "../store/console-state.ts";
import type { AsRead } from "../store/notifications/edit.ts";
import { addQuery } from "./paths.ts";

export interface ConsoleEnv {
  Bindings: Env;
  /** All but `options` are set once the visitor is known to be signed in. */
  Variables: {
    options: AppOptions;
    db: Database;
    staff: Staff;
    /** Empty for somebody whom `authorize` has let in, who has no session here. */
    formToken: string;
    /** The tenant that the address names. */
    tenant?: string;
    notice?: Notice;
  };
}

export type ConsoleContext = Context<ConsoleEnv>;

type Entry<Name extends OperationName> = (typeof OPERATIONS)[Name];

/** Performs an operation as the visitor. With `asRead`, only if that row is still as it was. */
export function operate<Name extends OperationName>(
  c: ConsoleContext,
  name: Name,
  args: ArgsOf<Entry<Name>>,
  asRead?: AsRead,
): Promise<ResultOf<Entry<Name>>> {
  const context = { ...requestContext(c, c.var.options), asRead };
  return perform({ name, definition: OPERATIONS[name], args }, c.var.staff, context) as Promise<ResultOf<Entry<Name>>>;
}

/** A viewer is shown no button that writes. */
export function mayWrite(c: ConsoleContext): boolean {
  return c.var.staff.role === "operator";
}

/** Ends a request with a page that says what went wrong and what to do about it. */
export class Refusal extends Error {
  override readonly name = "Refusal";
  readonly status: 400 | 403 | 404 | 409 | 413 | 500 | 503;
  readonly advice: string;
  /** Where to try again. */
  readonly retryPath: string | undefined;

  constructor(status: Refusal["status"], message: string, advice: string, retryPath?: string) {
    super(message);
    this.status = status;
    this.advice = advice;
    this.retryPath = retryPath;
  }
}

/** A whole number from the query, or undefined if it is left out. */
export function integerQuery(c: ConsoleContext, name: string): number | undefined {
  const text = c.req.query(name);
  if (text === undefined) return undefined;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new Refusal(400, "That URL is not valid", `\`${name}\` must be a whole number.`);
}

/** Leaves out any file. */
export async function formFields(c: ConsoleContext): Promise<Record<string, string | undefined>> {
  const form = await c.req.parseBody().catch(() => {
    throw new Refusal(400, "That form cannot be read", "Nothing was changed. Go back and try again.");
  });
  return Object.fromEntries(
    Object.entries(form).flatMap(([name, value]) => (typeof value === "string" ? [[name, value]] : [])),
  );
}

/** Empty if the form has no such text. */
export async function formField(c: ConsoleContext, name: string): Promise<string> {
  return (await formFields(c))[name] ?? "";
}

/** This request's own address, for a link that leads back to it. */
export function ownPath(c: ConsoleContext): string {
  return addQuery(c.req.path + new URL(c.req.url).search, { done: null, once: null });
}
