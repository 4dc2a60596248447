// Every operation that comes over HTTP, from the command line or from the console passes through `perform`. It is the one
// place that checks roles, and that writes the record of actions.

import { InvalidInput } from "../input/invalid-input.ts";
import { type AnyDefinition, checkArguments, runChecked } from "../operations/definition.ts";
import { Conflict } from "../operations/errors.ts";
import { type Fields, toFields } from "../operations/fields.ts";
import { deleteAction, endAction, startAction } from "../store/actions.ts";
import { Problem } from "./problem.ts";
import type { Staff } from "./staff.ts";
import type { RequestContext } from "./worker-client.ts";

export interface Call {
  name: string;
  definition: AnyDefinition<RequestContext>;
  args: unknown[];
}

/** The fields that an action's record may hold. None is the text of a message. */
const SELECTING = [
  ...["ids", "all", "notification_id", "tag", "user_id", "tenant", "lane", "error_code", "reason", "since", "until"],
  ...["address", "channel", "topic", "name"],
];

export function requireRole({ role }: Staff, { access }: Pick<AnyDefinition, "access">): void {
  if (access !== "read" && role !== "operator")
    throw new Problem(403, "Forbidden", "a viewer may only read; ask an operator to do this");
}

export async function perform(call: Call, staff: Staff, context: RequestContext): Promise<unknown> {
  const { definition } = call;
  requireRole(staff, definition);
  const args = checkArguments(definition, call.args);
  if (definition.access !== "write") return runChecked(definition, context, args);

  // A caller who hangs up would otherwise end the work there and then, between two of its steps.
  const running = runRecorded({ ...call, args }, staff, context);
  context.executionCtx.waitUntil(running.catch(() => undefined));
  return running;
}

/** The record is written first, so that no write can go unrecorded. It is taken back if there was no write after all. */
async function runRecorded(
  { name, definition, args }: Call & { args: never[] },
  staff: Staff,
  context: RequestContext,
) {
  const { db } = context;
  const id = crypto.randomUUID();
  const selected = selectedBy(toFields(definition, args));
  await db.run(startAction({ id, at: Date.now(), actor: staff.name, operation: name, selected }));

  let changed: number | undefined;
  const onChange = (rows: number) => {
    changed = (changed ?? 0) + rows;
  };
  // If this fails, the record stays without its count, and the caller must still hear how the operation ended.
  const finish = () => db.run(changed === undefined ? deleteAction(id) : endAction(id, changed)).catch(() => undefined);
  try {
    const result = await runChecked(definition, { ...context, onChange }, args);
    await finish();
    return result;
  } catch (error) {
    if (changed !== undefined || isRefusal(error)) await finish();
    throw error;
  }
}

/** After any other error, a write may have committed. */
function isRefusal(error: unknown): boolean {
  return error instanceof InvalidInput || error instanceof Conflict || (error instanceof Problem && error.status < 500);
}

/** With one id, the other fields are what to write, and only their names are kept. */
function selectedBy({ id, ...others }: Fields): Fields {
  const given = Object.entries(others).filter(([, value]) => value !== undefined);
  if (id !== undefined) return given.length > 0 ? { id, fields: given.map(([name]) => name) } : { id };
  const { ids, ...filter } = Object.fromEntries(given.filter(([name]) => SELECTING.includes(name)));
  return Array.isArray(ids) && ids.length === 1 ? { id: ids[0], ...filter } : { ids, ...filter };
}
