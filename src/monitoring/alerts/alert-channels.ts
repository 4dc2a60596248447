import { InvalidInput } from "../../input/invalid-input.ts";
import type { Run } from "../../runtime/run.ts";
import { type ChannelOptions, createChannels } from "../../sends/channels.ts";
import { lanesOf, readEntry } from "../../sends/destinations.ts";

/** The lanes that alerts travel on, and what is wrong with each entry of `ALERT_CHANNELS` that cannot be sent to. */
export function readAlertChannels(run: Run, options: ChannelOptions): { lanes: string[]; problems: InvalidInput[] } {
  const channels = createChannels(run, options);
  const routes = run.settings.alertChannels.map(
    (entry, slot) => readEntry(entry, `ALERT_CHANNELS[${slot}]`, channels).route,
  );
  return {
    lanes: routes.flatMap((route) => lanesOf({ route })),
    problems: routes.filter((route) => route instanceof InvalidInput),
  };
}
