import type { Row, State } from "./row.ts";

const WHY_NOT: Record<State, string | undefined> = {
  scheduled: undefined,
  retrying: undefined,
  due: "it is due already, and the next tick sends it",
  sending: "it is being sent",
  queued: "it is in line, and goes when its turn comes",
  held: "its lane is held; mend the cause, or release the hold",
  outside_window: "it waits for its send window; change or remove that",
  paused: "it is paused; resume it first",
  dead: "it is a dead letter; replay it",
};

/** Undefined if the row waits only for its time, which is all that sending it now can spare it. */
export function whyNotNow({ state, digest_id }: Pick<Row, "digest_id"> & { state: State }): string | undefined {
  return digest_id === null ? WHY_NOT[state] : `the digest ${digest_id} has taken it; send that`;
}
