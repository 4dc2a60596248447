import { type ChannelOptions, createChannels } from "../channels/registry.ts";
import type { Run } from "../runtime/run.ts";
import { Hand } from "./claim/claimed-rows.ts";
import { Gates } from "./lanes/lanes.ts";
import { Backlog } from "./lanes/send-queue.ts";
import { Report } from "./record/report.ts";
import type { Tally } from "./record/tally.ts";
import { type Fence, Writer } from "./record/writer.ts";
import type { Prepare } from "./send/prepare.ts";

export interface DeliveryOptions extends ChannelOptions {
  prepare?: Prepare;
}

export interface Scope {
  /** Held lanes are probed by ticks alone, so once a minute. */
  probe: boolean;
  /** Of the due rows, these alone. */
  only?: string[];
}

/** The parts of one drain. */
export interface DrainContext {
  run: Run;
  fence: Fence;
  scope: Scope;
  prepare: Prepare | undefined;
  tally: Tally;
  gates: Gates;
  writer: Writer;
  report: Report;
  hand: Hand;
  backlog: Backlog;
}

export function assemble(run: Run, fence: Fence, options: DeliveryOptions, scope: Scope, tally: Tally): DrainContext {
  const gates = new Gates(run, fence, scope.probe);
  const writer = new Writer(run, fence, gates);
  const report = new Report(run, writer, tally);
  const hand = new Hand(run, createChannels(run, options), writer, report);
  const backlog = new Backlog(run, (send, deferral) => hand.resolve(send, deferral));
  return { run, fence, scope, prepare: options.prepare, tally, gates, writer, report, hand, backlog };
}
