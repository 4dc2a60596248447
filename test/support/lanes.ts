// Lanes, lines and sends for direct tests of the engine's rules. No database is involved.

import { createChannels } from "../../src/delivery/channels.ts";
import { Lanes } from "../../src/delivery/lanes/lanes.ts";
import { Lines } from "../../src/delivery/lines/lines.ts";
import { readSettings } from "../../src/runtime/settings.ts";

export const NOW = Date.parse("2090-01-02T09:00:00Z");

export const channels = createChannels({ env: {}, settings: readSettings({}) }, {});

/** `lane(name)` gives the real channels' lane of that name, with any changes to its stored state and its pace. */
export function createLanes() {
  const lanes = new Lanes(channels, { name: "tick", runId: "run" }, console);
  const lane = (name, state = {}, pace = {}) => {
    const found = lanes.get(name);
    return Object.assign(found, { state: { ...found.state, ...state }, pace: { ...found.pace, ...pace } });
  };
  return { lane, lines: new Lines(lanes) };
}
