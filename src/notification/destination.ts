import type { AnyBlock } from "@slack/types";
import * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";

const MAILBOX = /^[^\s<>@,;"\p{Cc}]+@[^\s<>@,;".\p{Cc}]+(\.[^\s<>@,;".\p{Cc}]+)+$/u;
const NAMED_MAILBOX = /^(?:"[^"\p{Cc}]*"\s*|[^<>@"\p{Cc}]*)<([^<>]+)>$/u;

/** Text that passes `accepts`. `expected` finishes the sentence "must be ...", and no message echoes the value. */
function text(expected: string, maxLength: number, accepts: (value: string) => boolean) {
  const error = `must be ${expected}`;
  return z
    .string(error)
    .check(
      z.trim(),
      z.maxLength(maxLength, { error: `must be at most ${maxLength} characters`, abort: true }),
      z.refine(accepts, error),
    );
}

const secretName = text(
  "a secret's name, such as ACME, and never the secret itself",
  64,
  (name) => /^[\w-]+$/.test(name) && !/^(whsec_|xox[a-z]-)/.test(name),
);

const mailbox = text("an e-mail address, such as ada@example.com or Ada <ada@example.com>", 320, (address) =>
  MAILBOX.test(bareAddress(address)),
);
const SOME_MAILBOXES = "must be an e-mail address, or a list of 1 to 50";
const mailboxes = z.union(
  [mailbox, z.array(mailbox).check(z.minLength(1, SOME_MAILBOXES), z.maxLength(50, SOME_MAILBOXES))],
  SOME_MAILBOXES,
);

const BLOCKS = "must be a list of 1 to 50 Slack blocks";
const blocks = z
  .array(z.looseObject({ type: z.string("must be a block's type") }, BLOCKS), BLOCKS)
  .check(z.minLength(1, BLOCKS), z.maxLength(50, BLOCKS));

export const slackDestination = z
  .strictObject({
    type: z.literal("slack"),
    channel: z.optional(text("a channel's id, such as C0123", 100, (id) => /^[#@]?[\p{L}\p{N}._-]+$/u.test(id))),
    webhook: z.optional(secretName),
    token: z.optional(secretName),
    blocks: z.optional(blocks),
    thread_ts: z.optional(
      text('a message\'s ts as text, such as "1798794000.000100"', 32, (ts) => /^\d+\.\d+$/.test(ts)),
    ),
  })
  .check(z.refine(({ channel, webhook }) => !channel !== !webhook, "give channel or webhook, and only one of them"));

export const emailDestination = z.strictObject({
  type: z.literal("email"),
  to: mailboxes,
  from: z.optional(mailbox),
  reply_to: z.optional(mailboxes),
  cc: z.optional(mailboxes),
  bcc: z.optional(mailboxes),
  html: z.optional(z.string("must be text")),
  headers: z.optional(
    z.record(
      z.string().check(z.regex(/^[!-9;-~]{1,76}$/)),
      text("text on one line", 2000, (value) => !/\p{Cc}/u.test(value)),
      "must map header names to text",
    ),
  ),
});

export const webhookDestination = z.strictObject({
  type: z.literal("webhook"),
  url: text("an https:// URL with no user name or password in it", 2048, (value) => {
    const url = URL.canParse(value) && new URL(value);
    return url && /^https?:$/.test(url.protocol) && !url.username && !url.password;
  }),
  secret: z.optional(secretName),
  event: z.optional(text("an event type, such as booking.reminder", 255, (event) => /^[^\p{Cc}]+$/u.test(event))),
});

export type SlackDestination = Omit<z.infer<typeof slackDestination>, "blocks"> & { blocks?: AnyBlock[] };
export type EmailDestination = z.infer<typeof emailDestination>;
export type WebhookDestination = z.infer<typeof webhookDestination>;

/** `ada@example.com`, from itself or from `Ada <ada@example.com>`. */
export function bareAddress(address: string): string {
  return NAMED_MAILBOX.exec(address)?.[1] ?? address;
}

/**
 * Reads one entry of `channels`. A null counts as left out, since that is what SQL's `json_object` makes of one.
 * @throws InvalidInput naming the part of `field` that is wrong.
 */
export function parseDestination<Schema extends z.ZodMiniType>(
  schema: Schema,
  entry: object,
  field: string,
): z.infer<Schema> {
  const given = Object.fromEntries(Object.entries(entry).filter(([, value]) => value !== null));
  const { data, error } = z.safeParse(schema, given);
  const issue = error?.issues[0];
  if (!issue) return data as z.infer<Schema>;
  const unknown = issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
  const path = [field, ...issue.path, ...unknown].join(".").slice(0, 100);
  throw new InvalidInput(path, unknown.length > 0 ? "is not a field of this kind of destination" : issue.message);
}
