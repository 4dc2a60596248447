import { InvalidInput } from "../input/invalid-input.ts";
import { OUTCOMES } from "../notification/own-rows.ts";
import type { EventDestination, OnOutcome } from "../outcomes/event.ts";
import { BudgetSpent } from "../runtime/budget.ts";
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

  async function tell(hook: OnOutcome, json: string, { fetch, signal }: SendContext): Promise<Outcome> {
    try {
      await callHook(run, { fetch, signal }, (context) => hook(JSON.parse(json), context));
      return delivered();
    } catch (error) {
      if (error instanceof BudgetSpent || signal.aborted) throw error;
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
    describeLane: (name) => ({
      mostPerRun: Math.min(settings.tickLimit, name.endsWith(":hook") ? MOST_HOOK_CALLS[settings.plan] : Infinity),
    }),

    credential: async ({ to }) => (to === "hook" ? "" : secrets("WEBHOOK_SECRET", undefined, "own")),

    async send({ key, message: { title, occurrenceAt, json, destination }, credential }, context) {
      const event = json ?? "null";
      if (destination.to === "hook") {
        return onOutcome ? tell(onOutcome, event, context) : held("missing_credential", "onOutcome is not given");
      }
      const url = settings.outcomeWebhookUrl;
      if (!url)
        return (
          holdForSettings(settings, "OUTCOME_WEBHOOK_URL") ??
          held("missing_credential", "OUTCOME_WEBHOOK_URL is not set")
        );
      const body = `{"type":${JSON.stringify(title)},"timestamp":"${toIso(occurrenceAt)}","data":${event}}`;
      return post({ url, key, body, secrets: credential }, context);
    },
  };
}
