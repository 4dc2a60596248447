import { makeVapidKeys } from "../../cli/vapid-keys.ts";
import { atLeast, atMost, type Scenario, stated } from "../figure.ts";
import { webhookTo } from "../harness/destinations.ts";
import { requireOnceEach } from "../harness/receiver.ts";
import { withRig } from "../harness/rig.ts";

const ROWS = 1200;
const LATENCY_MS = 100;
const PUSH = [{ type: "push", user: "user-{n}" }];

export const push: Scenario = async () => {
  const vars = { HOOKS: "push", VAPID_SUBJECT: "mailto:bench@example.com", ...(await makeVapidKeys()) };

  function play(channel: "push" | "webhook", latencyMs: number, isProfiled = false) {
    return withRig({ vars }, async (rig) => {
      const receiver = await rig.receiver(latencyMs);
      const d1 = await rig.runtime.getD1Database("NOTIFICATIONS_DB");
      await d1.prepare("CREATE TABLE push_service AS SELECT ? AS url").bind(receiver.url).run();
      await rig.db.insert({ count: ROWS, channels: channel === "push" ? PUSH : webhookTo(receiver) });
      const cpuMs = isProfiled ? (await rig.inspector.cpu(() => rig.tick())).ms : Number.NaN;
      const { durationMs, d1Calls } = await rig.tick();
      requireOnceEach(receiver.accepted, ROWS);
      return { durationMs, d1Calls, cpuMs };
    });
  }

  const webhooks = await play("webhook", LATENCY_MS);
  const pushes = await play("push", LATENCY_MS);
  const { cpuMs } = await play("push", 0, true);
  return [
    stated("Pushes a second", (1000 * ROWS) / pushes.durationMs, { decimals: 1 }),
    atLeast("Against webhooks", (100 * webhooks.durationMs) / pushes.durationMs, 80, { unit: "%", decimals: 1 }),
    atMost("D1 calls per push", pushes.d1Calls / ROWS, 0.2, { decimals: 3 }),
    stated("CPU for a push", cpuMs / ROWS, { unit: " ms", decimals: 2 }),
  ];
};
