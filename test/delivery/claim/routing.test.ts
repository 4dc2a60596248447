import { expect, test } from "vitest";
import { routingReader } from "../../../src/delivery/claim/routing.ts";
import { channels, NOW } from "../../support/lanes.ts";

const SLACK = { type: "slack", channel: "C1" };
const ROW = {
  channels: JSON.stringify([SLACK, { type: "email", to: "a@example.com" }, { type: "email", to: "b@example.com" }]),
  ...{ occurrence_at: NOW - 1000, takeovers: 0, interrupted: 0, untouched: 1, replayed: 0, timezone: "UTC" },
  ...{ send_window: null, backoff: null, ends_at: null, expires_after_ms: null, digest: null },
};
const LANES = ["slack:C1", "email:EMAIL_FROM"];
const routing = (changes) => routingReader(channels, NOW, NOW)({ ...ROW, ...changes });

test.each([{}, { send_window: "08:00-10:00" }, { expires_after_ms: 1000 }, { expires_after_ms: 1, replayed: 1 }])(
  "a row with %j can be parked as it is",
  (changes) => expect(routing(changes)).toEqual({ lanes: LANES, parkAs: { type: "slack", address: "C1" } }),
);

test.each([
  { untouched: 0 },
  { send_window: "10:00-11:00" },
  { expires_after_ms: 999 },
  { ends_at: NOW - 1001 },
  { timezone: "Mars/Olympus" },
  { backoff: "often" },
])("a row with %j has its lanes, and must be claimed before it waits", (changes) => {
  expect(routing(changes)).toEqual({ lanes: LANES, parkAs: undefined });
});

test.each([{ interrupted: 1 }, { takeovers: 1 }, { channels: null }, { channels: JSON.stringify([SLACK, 7]) }])(
  "a row with %j is left to a claim",
  (changes) => expect(routing(changes).lanes).toEqual([]),
);
