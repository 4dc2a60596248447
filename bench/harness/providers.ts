import { setTimeout as sleep } from "node:timers/promises";
import { getRequestListener } from "@hono/node-server";
import { type FakeResend, fakeResend } from "../../src/testing/providers/resend.ts";
import { type FakeSlack, fakeSlack } from "../../src/testing/providers/slack.ts";
import { type Listener, listen } from "./loopback.ts";

const LATENCY_MS = { slack: 100, resend: 300 };
const SLACK_TOKEN = "xoxb-bench";
const RESEND_KEY = "re_bench";

/** The local inbox's Slack and Resend, with their rate limits, behind a realistic delay. */
export interface Providers extends Listener {
  slack: FakeSlack;
  resend: FakeResend;
  down: boolean;
  /** The settings that point a Worker here. */
  vars: Record<string, string>;
}

/** `now` is the clock that rate limits go by, which has to keep up with ticks that are played in the future. */
export async function startProviders(now: () => number): Promise<Providers> {
  async function answer(request: Request): Promise<Response> {
    if (providers.down) return new Response("Service unavailable", { status: 503 });
    const name = new URL(request.url).pathname.startsWith("/slack/") ? "slack" : "resend";
    const response = await providers[name].fetch(request);
    await sleep(LATENCY_MS[name]);
    return response;
  }

  const listener = await listen(getRequestListener(answer, { overrideGlobalObjects: false }));
  const providers: Providers = {
    ...listener,
    slack: fakeSlack({ tokens: [SLACK_TOKEN], now }),
    resend: fakeResend({ apiKey: RESEND_KEY, now }),
    down: false,
    vars: {
      SLACK_API_URL: `${listener.url}/slack/api`,
      SLACK_BOT_TOKEN: SLACK_TOKEN,
      RESEND_BASE_URL: `${listener.url}/resend`,
      RESEND_API_KEY: RESEND_KEY,
      EMAIL_FROM: "reminders@example.com",
    },
  };
  return providers;
}

/** One entry for each e-mail that Resend has sent. */
export function recipients({ resend }: Providers): string[] {
  return resend.emails.map(({ to }) => String(to));
}

/** One entry for each message that Slack has posted: its metadata, which holds the delivery key. */
export function postedKeys({ slack }: Providers): string[] {
  return slack.messages.map(({ metadata }) => JSON.stringify(metadata));
}
