import { isRecord } from "../request.ts";
import { asText } from "./arguments.ts";
import { refuseBlocks } from "./blocks.ts";
import { type Answer, type Arguments, failure } from "./method.ts";
import type { SlackMessage } from "./workspace.ts";

const TRUNCATE_AT = 40_000;

/** Slack's answer to a message's text and blocks, if it would refuse them. */
export function refuseContent({ text, blocks, attachments }: Arguments): Answer | undefined {
  const hasParts = [blocks, attachments].some((parts) => Array.isArray(parts) && parts.length > 0);
  const refusal = blocks == null ? undefined : refuseBlocks(blocks);
  return refusal ?? (asText(text) || hasParts ? undefined : failure("no_text"));
}

/** What Slack keeps of a message that it accepts, and its warnings about the rest. */
export function readContent(args: Arguments) {
  const text = asText(args.text) ?? "";
  const metadata = isMetadata(args.metadata) ? args.metadata : undefined;
  const warnings: string[] = [];
  if (text.length > TRUNCATE_AT) warnings.push("message_truncated");
  if (args.metadata && !metadata) warnings.push("invalid_metadata_format");

  const blocks = (args.blocks ?? undefined) as SlackMessage["blocks"];
  return { content: { text: text.slice(0, TRUNCATE_AT), blocks, metadata }, warnings };
}

function isMetadata(value: unknown): value is SlackMessage["metadata"] {
  return isRecord(value) && /^[\w-]+$/.test(asText(value.event_type) ?? "") && isRecord(value.event_payload);
}
