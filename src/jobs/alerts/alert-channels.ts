import { type ChannelOptions, createChannels } from "../../channels/registry.ts";
import type { Run } from "../../runtime/run.ts";
import { InvalidInput } from "../../schedule/invalid-input.ts";

/** The lanes that alerts travel on, and what is wrong with each entry of `ALERT_CHANNELS` that cannot be sent to. */
export function readAlertChannels(run: Run, options: ChannelOptions): { lanes: string[]; problems: InvalidInput[] } {
  const channels = createChannels(run, options);
  const lanes: string[] = [];
  const problems: InvalidInput[] = [];
  for (const [slot, entry] of run.settings.alertChannels.entries()) {
    const field = `ALERT_CHANNELS[${slot}]`;
    try {
      const channel =
        typeof entry === "object" && entry !== null && "type" in entry && channels.get(String(entry.type));
      if (!channel) throw new InvalidInput(`${field}.type`, `must be one of ${[...channels.keys()].join(", ")}`);
      lanes.push(...channel.lanes(channel.parse(entry, field)).map(({ name }) => name));
    } catch (error) {
      problems.push(InvalidInput.from(error, field));
    }
  }
  return { lanes, problems };
}
