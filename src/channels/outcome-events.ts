import { InvalidInput } from "../input/invalid-input.ts";
import { OUTCOMES } from "../notification/own-rows.ts";
import type { EventDestination, OnOutcome, OutcomeEvent } from "../outcomes/event.ts";
import { callWithAll, isBatched, MOST_AT_ONCE } from "../runtime/batched.ts";
import { BudgetSpent } from "../runtime/budget.ts";
import { aboutAll } from "../runtime/errors.ts";
import { callHook } from "../runtime/hooks.ts";
import { describeFetchError } from "../runtime/log.ts";
import type { Run } from "../runtime/run.ts";
import { toIso } from "../schedule/time.ts";
import type { Channel, SendContext } from "./channel.ts";
import { delivered, failed, held, type Outcome } from "./outcome.ts";
import { holdForSettings, type Secrets } from "./secrets.ts";
import { createSignedPoster } from "./webhook.ts";

/** A hook usually makes a call or two, so this leaves most of a run's calls to notifications. */
const MOST_HOOK_CALLS = { paid: 400, free: 10 };

/** Carries outcome events to the `onOutcome` hook and to `OUTCOME_WEBHOOK_URL`, each on a lane of its own. */
export function outcomeEventChannel(
  run: Run,
  secrets: Secrets,
  onOutcome: OnOutcome | undefined,
): Channel<EventDestination> {
  const { settings } = run;
  const post = createSignedPoster(settings);

  const takesMany = isBatched(onOutcome);

  async function tell(hook: OnOutcome, events: OutcomeEvent[], { fetch, signal }: SendContext): Promise<Outcome> {
    try {
      await callHook(run, { fetch, signal }, (context) => callWithAll(hook, events, context));
      return delivered();
    } catch (error) {
      if (error instanceof BudgetSpent) throw error;
      void run.errors.tell(error, "onOutcome", aboutAll(events));
      if (signal.aborted) throw error;
      return failed("lane", "hook_failed", `onOutcome threw: ${describeFetchError(error)}`);
    }
  }

  return {
    type: OUTCOMES,
    batchSize: 1,
    callsHook: onOutcome !== undefined,

    parse(entry, field) {
      const to = "to" in entry && entry.to;
      if (to !== "hook" && to !== "webhook") throw new InvalidInput(`${field}.to`, "must be hook or webhook");
      return { type: OUTCOMES, to };
    },
    address: ({ to }) => to,
    lane: ({ to }) => `${OUTCOMES}:${to}`,
    describeLane(name) {
      const batchSize = takesMany && name.endsWith(":hook") ? MOST_AT_ONCE : 1;
      const most = name.endsWith(":hook") ? MOST_HOOK_CALLS[settings.plan] * batchSize : Infinity;
      return { batchSize, mostPerRun: Math.min(settings.tickLimit, most) };
    },

    credential: async ({ to }, about) =>
      to === "hook" ? "" : secrets({ kind: "WEBHOOK_SECRET", name: undefined, ...about }, "own"),

    async send({ key, message: { title, occurrenceAt, json, destination }, messages, credential }, context) {
      if (destination.to === "hook") {
        const events = messages.map((one) => JSON.parse(one.json ?? "{}"));
        return onOutcome ? tell(onOutcome, events, context) : held("missing_credential", "onOutcome is not given");
      }
      const url = settings.outcomeWebhookUrl;
      if (!url)
        return (
          holdForSettings(settings, "OUTCOME_WEBHOOK_URL") ??
          held("missing_credential", "OUTCOME_WEBHOOK_URL is not set")
        );
      const body = `{"type":${JSON.stringify(title)},"timestamp":"${toIso(occurrenceAt)}","data":${json}}`;
      return post({ url, key, body, secrets: credential }, context);
    },
  };
}
