import { parseDestination, type SlackDestination, slackDestination } from "../../notification/destination.ts";
import { cut, oneLine } from "../../notification/text.ts";
import type { Settings } from "../../runtime/settings.ts";
import { MINUTE, SECOND } from "../../schedule/time.ts";
import type { Channel, Message } from "../channel.ts";
import { delivered } from "../outcome.ts";
import type { Secrets } from "../secrets.ts";
import { slackApi } from "./api.ts";
import { findMessage, keyMetadata } from "./history.ts";
import { postToIncomingWebhook } from "./incoming-webhook.ts";
import { escapeSlack } from "./text.ts";

const TEXT_LIMIT = 40_000;
const CHANNEL_PACE = { spacingMs: SECOND, serial: true };

interface FirstTry {
  at: number;
  threadTs: string | undefined;
}

/** Slack collapses no repeat. The journal tells us that a post may be one, and where to search for it. */
export function slackChannel(settings: Settings, secrets: Secrets): Channel<SlackDestination> {
  return {
    type: "slack",
    batchSize: 1,
    journal: { memo: noteFirstTry, keepMs: settings.retentionMs, verbatim: false },

    parse: (entry, field) => parseDestination(slackDestination, entry, field),

    address: ({ channel, webhook }) => channel ?? `webhook:${webhook}`,

    lanes({ channel, webhook, token }) {
      if (!channel) return [{ name: `slack-webhook:${webhook}`, ...CHANNEL_PACE }];
      const workspace = token ? `slack#${token}` : "slack";
      return [
        { name: `${workspace}:${channel}`, ...CHANNEL_PACE },
        { name: workspace, spacingMs: Math.ceil(MINUTE / settings.slackMessagesPerMinute) },
      ];
    },

    credential: ({ webhook, token }) =>
      webhook ? secrets("SLACK_WEBHOOK", webhook, "provider") : secrets("SLACK_BOT_TOKEN", token, "provider"),

    async send({ key, message, credential, memo, repeat }, context) {
      const { channel, thread_ts: threadTs } = message.destination;
      if (!channel) {
        if (repeat) context.repeatPossible("incoming_webhook");
        return postToIncomingWebhook(credential, compose(message), context);
      }

      const slack = slackApi({ apiUrl: settings.slackApiUrl, token: credential, ...context });
      if (repeat) {
        const firstTry: FirstTry = JSON.parse(memo);
        let blindSpot: string | undefined;
        // The thread is no part of a destination's identity, so an edit may have changed it since.
        for (const thread of new Set([firstTry.threadTs, threadTs])) {
          const sighting = await findMessage(slack, { channel, threadTs: thread, key, since: firstTry.at });
          if (sighting.kind === "found") return delivered(sighting.ts);
          if (sighting.kind === "failed" && sighting.cause === "permanent") blindSpot = sighting.code;
          else if (sighting.kind !== "absent") return sighting;
        }
        if (blindSpot) context.repeatPossible(blindSpot);
      }
      const answer = await slack<{ ts: string }>("chat.postMessage", {
        channel,
        ...compose(message),
        metadata: keyMetadata(key),
      });
      return answer.kind === "ok" ? delivered(answer.body.ts) : answer;
    },
  };
}

function noteFirstTry([message]: Message<SlackDestination>[]): string {
  return JSON.stringify({ at: Date.now(), threadTs: message?.destination.thread_ts } satisfies FirstTry);
}

function compose({ title, body, destination: { blocks, thread_ts } }: Message<SlackDestination>) {
  const text = body ? `${oneLine(title)}\n${body}` : oneLine(title);
  return { text: cut(escapeSlack(text), TEXT_LIMIT), mrkdwn: false, blocks, thread_ts };
}
