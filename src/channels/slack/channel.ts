// Slack, through a bot token or an incoming webhook. Slack cannot drop a repeat. So each message carries its delivery
// key, and each post is noted in D1 before it is made. If a later attempt finds that note, it searches the
// conversation for the key (history.ts), and posts only if the key is not there.

import { SLACK_TEXT_LIMIT, slackAddressing } from "../../notification/address.ts";
import type { SlackDestination } from "../../notification/destination-types.ts";
import { cut, oneLine } from "../../notification/text.ts";
import type { Settings } from "../../runtime/settings.ts";
import { MINUTE, SECOND } from "../../schedule/time.ts";
import type { Channel, Message, SendContext } from "../channel.ts";
import type { SecretName } from "../credentials.ts";
import { delivered, type Outcome } from "../outcome.ts";
import { holdForSettings, type Secrets } from "../secrets.ts";
import { type SlackApi, slackApi } from "./api.ts";
import { findMessage, keyMetadata, type Search, untilThrottled } from "./history.ts";
import { postToIncomingWebhook } from "./incoming-webhook.ts";
import { escapeSlack } from "./text.ts";

const CHANNEL_PACE = { spacingMs: SECOND, serial: true };

interface FirstTry {
  at: number;
  threadTs: string | undefined;
}

export function slackChannel(settings: Settings, secrets: Secrets): Channel<SlackDestination> {
  return {
    ...slackAddressing,
    type: "slack",
    batchSize: 1,
    journal: { memo: noteFirstTry, keepMs: settings.retentionMs, takesOneBody: false },

    lane: ({ channel, webhook, token }) =>
      channel ? `slack${token ? `#${token}` : ""}:${channel}` : `slack-webhook:${webhook}`,

    describeLane(name) {
      const [workspace, channel] = name.split(":");
      const canBeOwn = workspace !== "slack";
      if (workspace === "slack-webhook") return { ...CHANNEL_PACE, canBeOwn };
      if (channel === undefined) return { spacingMs: Math.ceil(MINUTE / settings.slackMessagesPerMinute), canBeOwn };
      return { ...CHANNEL_PACE, within: workspace, canBeOwn };
    },

    secretsOf: (destination) => [secretOf(destination)],
    async credential(destination, about) {
      const hold = destination.channel && holdForSettings(settings, "SLACK_API_URL", "SLACK_MESSAGES_PER_MINUTE");
      return hold || secrets({ ...secretOf(destination), ...about }, "provider");
    },

    async send({ key, message, credential, memo, repeat }, context) {
      const { channel, thread_ts: threadTs } = message.destination;
      if (!channel) {
        if (repeat) context.repeatPossible("incoming_webhook");
        return postToIncomingWebhook(credential, compose(message), context);
      }

      const slack = slackApi({ apiUrl: settings.slackApiUrl, token: credential, ...context });
      const earlier =
        repeat &&
        (await searchForFirstTry(untilThrottled(slack), { channel, threadTs, key }, JSON.parse(memo), context));
      if (earlier) return earlier;
      const answer = await slack<{ ts: string }>("chat.postMessage", {
        channel,
        ...compose(message),
        metadata: keyMetadata(key),
      });
      return answer.kind === "ok" ? delivered(answer.body.ts) : answer;
    },
  };
}

function secretOf({ webhook, token }: SlackDestination): SecretName {
  return webhook ? { kind: "SLACK_WEBHOOK", name: webhook } : { kind: "SLACK_BOT_TOKEN", name: token };
}

/** The outcome of the send if the search settles it, or must put it off. Nothing, if the message is to be posted. */
async function searchForFirstTry(
  slack: SlackApi,
  search: Omit<Search, "since">,
  firstTry: FirstTry,
  { repeatPossible }: SendContext,
): Promise<Outcome | undefined> {
  let blindSpot: string | undefined;
  // The thread is no part of a destination's identity, so an edit may have changed it since.
  for (const threadTs of new Set([firstTry.threadTs, search.threadTs])) {
    const sighting = await findMessage(slack, { ...search, threadTs, since: firstTry.at });
    if (sighting.kind === "found") return delivered(sighting.ts);
    if (sighting.kind === "failed" && sighting.cause === "permanent") blindSpot = sighting.code;
    else if (sighting.kind !== "absent") return sighting;
  }
  if (blindSpot) repeatPossible(blindSpot);
  return undefined;
}

function noteFirstTry({ destination }: Message<SlackDestination>): string {
  return JSON.stringify({ at: Date.now(), threadTs: destination.thread_ts } satisfies FirstTry);
}

function compose({ title, body, destination, blocks = destination.blocks }: Message<SlackDestination>) {
  const { thread_ts, unfurl_links, unfurl_media } = destination;
  const text = body ? `${oneLine(title)}\n${body}` : oneLine(title);
  return {
    text: cut(escapeSlack(text), SLACK_TEXT_LIMIT),
    mrkdwn: false,
    blocks,
    thread_ts,
    unfurl_links,
    unfurl_media,
  };
}
