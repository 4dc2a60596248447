import type { Limit } from "../notification/limits.ts";
import type { ChannelOptions } from "../sends/channels.ts";
import type { Prepare } from "./prepare.ts";

/** The options of `createWorker` that bear on how a row is sent. */
export interface DeliveryOptions extends ChannelOptions {
  prepare?: Prepare;
  limits?: Limit[];
}
