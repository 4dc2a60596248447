import { createWorld } from "../support/world.ts";

export const json = (body, code = 200, headers = {}) => Response.json(body, { status: code, headers });

/** What one answer from a provider makes of a row: its fate, and the error code that explains it. */
export async function fateAfter(destination, answer, settings = {}) {
  const world = await createWorld({ settings });
  world.onFetch = answer;
  await world.insert({ id: "a", channels: [destination] });
  await world.tick();
  const [row, [hold], [record]] = await Promise.all([world.row("a"), world.holds(), world.deliveryLog()]);
  if (!row) return "delivered";
  const fate = hold ? "held" : row.next_fire_at === null ? "dead" : row.error_count > 0 ? "retried" : "deferred";
  return `${fate} ${record.error_code}`;
}
