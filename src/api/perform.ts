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

/** The fields whose values an action's record may hold. None is the text of a message. */
const SELECTING = [
  ...["id", "ids", "all", "notification_id", "tag", "user_id", "tenant"],
  ...["lane", "receiver", "error_code", "reason", "since", "until"],
  ...["occurrence", "from", "to", "timezone", "address", "channel", "topic", "name"],
];

/** Apart from the id, their fields are what to write, and only the names are kept. */
const EDITS = ["update", "replace"];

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

/** The record is written first, so that no write can go unrecorded. It is taken back if nothing was changed. */
async function runRecorded(
  { name, definition, args }: Call & { args: never[] },
  staff: Staff,
  context: RequestContext,
) {
  const { db } = context;
  const id = crypto.randomUUID();
  const selected = selectedBy(name, toFields(definition, args));
  await db.run(startAction({ id, at: Date.now(), actor: staff.name, operation: name, selected }));

  let changed = 0;
  const onChange = (rows: number) => {
    changed += rows;
  };
  // If this fails, the record stays without its count, and the caller must still hear how the operation ended.
  const finish = () => db.run(changed === 0 ? deleteAction(id) : endAction(id, changed)).catch(() => undefined);
  try {
    const result = await runChecked(definition, { ...context, onChange }, args);
    await finish();
    return result;
  } catch (error) {
    if (changed > 0 || isRefusal(error)) await finish();
    throw error;
  }
}

/** After any other error, a write may have committed. */
function isRefusal(error: unknown): boolean {
  return error instanceof InvalidInput || error instanceof Conflict || (error instanceof Problem && error.status < 500);
}

function selectedBy(operation: string, fields: Fields): Fields {
  const given = Object.entries(fields).filter(([, value]) => value !== undefined);
  if (EDITS.includes(operation))
    return { id: fields.id, fields: given.flatMap(([name]) => (name === "id" ? [] : name)) };
  // An empty lane selects the causes that have none. Any other empty field is as good as left out.
  const narrowing = given.filter(([name, value]) => SELECTING.includes(name) && (value || name === "lane"));
  const { ids, ...filter } = Object.fromEntries(narrowing);
  return Array.isArray(ids) && ids.length === 1 ? { id: ids[0], ...filter } : { ids, ...filter };
}
