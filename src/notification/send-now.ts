import { InvalidInput } from "../input/invalid-input.ts";
import { parseZone } from "../schedule/zone.ts";
import type { Row, State } from "./row.ts";
import { readWindow } from "./timing.ts";

const WHY_NOT: Record<State, string | undefined> = {
  scheduled: undefined,
  retrying: undefined,
  due: "it is due already, and the next tick sends it",
  sending: "it is being sent",
  queued: "it is in line, and goes when its turn comes",
  held: "its lane is held; mend the cause, or release the hold",
  outside_window: "it waits for its send window; change or remove the window",
  paused: "it is paused, or its tenant is; resume whichever is paused first",
  dead: "it is a dead letter; replay it",
};

type Waiting = Pick<Row, "digest_id" | "send_window" | "timezone"> & { state: State };

/** Undefined if the row waits only for its time, which is all that sending it now can spare it. */
export function whyNotNow(row: Waiting, now: number): string | undefined {
  if (row.digest_id !== null) return `the digest ${row.digest_id} has taken it; send the digest instead`;
  return WHY_NOT[row.state] ?? whyShut(row, now);
}

function whyShut(row: Waiting, now: number): string | undefined {
  try {
    if (readWindow(row, parseZone(row.timezone)).opening(now) === now) return undefined;
    return `its send window, ${row.send_window} (${row.timezone}), is closed; change or remove the window first`;
  } catch (error) {
    return InvalidInput.from(error, "send_window").message;
  }
}
