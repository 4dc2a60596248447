import type { ChannelOptions } from "./channels.ts";
import type { Prepare } from "./send/prepare.ts";

export interface DeliveryOptions extends ChannelOptions {
  prepare?: Prepare;
}
