import * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";
import { readMailbox } from "./mailbox.ts";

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
  "a secret's name, such as ACME, in letters, digits, _ and -, and never the secret itself",
  64,
  (name) => /^[\w-]+$/.test(name) && !/^(whsec_|xox[a-z]-)/.test(name),
);

const mailbox = z.string("must be an e-mail address, as text").check(
  z.maxLength(320, { error: "must be at most 320 characters", abort: true }),
  z.check((payload) => {
    const read = readMailbox(payload.value);
    if (read instanceof InvalidInput)
      payload.issues.push({ code: "custom", message: read.problem, input: payload.value, continue: true });
    else payload.value = read.text;
  }),
);
const SOME_MAILBOXES = "must be an e-mail address, or a list of 1 to 50";
const mailboxes = z.union(
  [mailbox, z.array(mailbox).check(z.minLength(1, SOME_MAILBOXES), z.maxLength(50, SOME_MAILBOXES))],
  SOME_MAILBOXES,
);

const BLOCKS = "must be a list of 1 to 50 Slack blocks";
export const slackBlocks = z
  .array(z.looseObject({ type: z.string("must be a block's type") }, BLOCKS), BLOCKS)
  .check(z.minLength(1, BLOCKS), z.maxLength(50, BLOCKS));

/** Slack compares a ts as text, and one that has been through a number has lost its trailing zeros. */
const threadTs = text('a message\'s ts as text, such as "1798794000.000100"', 32, (ts) =>
  /^(\d+\.\d+|\d{10})$/.test(ts),
).check(
  z.overwrite((ts: string) => {
    const [seconds, fraction = ""] = ts.split(".");
    return `${seconds}.${fraction.padEnd(6, "0")}`;
  }),
);

/** SQL's `json_object` writes a boolean as 0 or 1. */
const flag = z.pipe(
  z.literal([true, false, 1, 0], "must be true or false"),
  z.transform((value) => Boolean(value)),
);

/** Every kind of destination has it, and `readFallback` reads it. */
const fallback = z.optional(z.string('must be a duration, such as "5m"'));

export function isWebUrl(value: string): boolean {
  const url = URL.canParse(value) && new URL(value);
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

const BASE64 = "must be base64; for text, use the field text";
const base64 = z.string(BASE64).check(
  z.check((payload) => {
    const tidied = tidyBase64(payload.value);
    if (tidied === undefined) payload.issues.push({ code: "custom", message: BASE64, input: payload.value });
    else payload.value = tidied;
  }),
);

/**
 * Tools wrap base64 in lines, and some leave out its padding. `atob` alone would also take words with spaces between
 * them.
 */
function tidyBase64(typed: string): string | undefined {
  const lines = typed.trim().split(/[\r\n]\s*/);
  // Short, uneven lines are a list of words, and not wrapping.
  if (lines.slice(0, -1).some(({ length }) => length < 32 && length % 4 > 0)) return undefined;
  const joined = lines.join("");
  // In base64url. Text with a dash or two in it is far more often not base64 at all, so it must be long.
  const standard = /^[\w-]{32,}=*$/.test(joined) ? joined.replaceAll("-", "+").replaceAll("_", "/") : joined;
  try {
    const tidied = btoa(atob(standard));
    return tidied.startsWith(standard) ? tidied : undefined;
  } catch {
    return undefined;
  }
}

const attachment = z
  .strictObject(
    {
      filename: text("a file's name, such as invite.ics", 255, (name) => /^[^\p{Cc}/\\]+$/u.test(name)),
      content_type: z.nullish(
        text("a media type, such as text/calendar", 255, (type) => /^[\w.+-]+\/[ -~]+$/.test(type)),
      ),
      content_id: z.nullish(text("an id without spaces or <>, such as logo", 127, (id) => /^[!-;=?-~]+$/.test(id))),
      text: z.nullish(z.string("must be text")),
      content: z.nullish(base64),
      path: z.nullish(text("a web address with no user name or password in it", 2048, isWebUrl)),
    },
    'must be an object, such as {"filename":"invite.ics","text":"…"}',
  )
  .check(
    z.refine(
      ({ text, content, path }) =>
        [text, content, path].filter(Boolean).length <= 1 && (text ?? content ?? path) != null,
      "give one of text, content (base64) and path (a URL)",
    ),
  );

/** These carry the request itself, its signature or a credential. */
const RESERVED_HEADER =
  /^((proxy-)?authorization|host|content-.*|webhook-.*|connection|keep-alive|te|trailer|transfer-encoding|upgrade|expect)$/i;

/** The mail sets these itself, from the destination's other fields and its content. */
const OWN_MAIL_HEADER =
  /^(from|to|cc|bcc|reply-to|subject|mime-version|content-(type|transfer-encoding|disposition|length))$/i;

function headers(value: ReturnType<typeof text>, findProblem: (name: string) => string | undefined) {
  return z.record(z.string(), value, "must map header names to text, each name once").check(
    z.check(({ value, issues }) => {
      for (const name of Object.keys(value)) {
        const message = findProblem(name);
        if (message) issues.push({ code: "custom", message, path: [name], input: value });
      }
    }),
  );
}

const webhookHeaders = headers(
  text("text in ASCII, on one line", 2000, (value) => /^[ -~]*$/.test(value)),
  findHeaderProblem,
);

const emailHeaders = headers(
  text("text on one line", 2000, (value) => !/\p{Cc}/u.test(value)),
  (name) => {
    if (!/^[!-9;-~]{1,76}$/.test(name)) return "is not a header's name";
    return OWN_MAIL_HEADER.test(name)
      ? "is a header that the mail itself sets; leave it out, or use the destination's field for that header"
      : undefined;
  },
);

function findHeaderProblem(name: string): string | undefined {
  if (!/^[\w!#$%&'*+.^`|~-]{1,76}$/.test(name)) return "is not a header's name";
  if (/^authorization$/i.test(name)) return "would put a secret in the row; name the secret in the field authorization";
  return RESERVED_HEADER.test(name) ? "is a header that duebell or the platform sets; leave it out" : undefined;
}

export const slackDestination = z
  .strictObject({
    type: z.literal("slack"),
    channel: z.optional(text("a channel's id, such as C0123", 100, (id) => /^[#@]?[\p{L}\p{N}._-]+$/u.test(id))),
    webhook: z.optional(secretName),
    token: z.optional(secretName),
    blocks: z.optional(slackBlocks),
    thread_ts: z.optional(threadTs),
    unfurl_links: z.optional(flag),
    unfurl_media: z.optional(flag),
    fallback,
  })
  .check(z.refine(({ channel, webhook }) => !channel !== !webhook, "give channel or webhook, and only one of them"));

/** It becomes a part of lanes' names. */
export function isTransportName(name: string): boolean {
  return /^[\w-]{1,64}$/.test(name);
}

export const emailDestination = z.strictObject({
  type: z.literal("email"),
  to: mailboxes,
  from: z.optional(mailbox),
  reply_to: z.optional(mailboxes),
  cc: z.optional(mailboxes),
  bcc: z.optional(mailboxes),
  html: z.optional(z.string("must be text")),
  headers: z.optional(emailHeaders),
  attachments: z.optional(z.array(attachment, "must be a list of attachments")),
  transport: z.optional(text("the name of one of the Worker's transports", 64, isTransportName)),
  fallback,
});

export const webhookDestination = z.strictObject({
  type: z.literal("webhook"),
  url: text("an https:// URL with no user name or password in it", 2048, isWebUrl),
  headers: z.optional(webhookHeaders),
  authorization: z.optional(secretName),
  fallback,
  secret: z.optional(secretName),
  payload: z.optional(
    z.pipe(
      z.string("must be data").check(z.trim(), z.toLowerCase()),
      z.literal("data", "must be data, or be left out"),
    ),
  ),
  event: z.optional(text("an event type, such as booking.reminder", 255, (event) => /^[^\p{Cc}]+$/u.test(event))),
});

/**
 * Reads one entry of `channels`. A null counts as left out, since that is what SQL's `json_object` makes of one. So
 * does an empty list of copies, blocks or attachments.
 * @throws InvalidInput naming the part of `field` that is wrong.
 */
export function parseDestination<Schema extends z.ZodMiniType>(
  schema: Schema,
  entry: object,
  field: string,
): z.infer<Schema> {
  const given = Object.fromEntries(Object.entries(entry).filter(([name, value]) => !isLeftOut(name, value)));
  const { data, error } = z.safeParse(schema, given);
  const issue = error?.issues[0];
  if (!issue) return data as z.infer<Schema>;
  const unknown = issue.code === "unrecognized_keys" ? issue.keys.slice(0, 1) : [];
  const path = [field, ...issue.path, ...unknown].join(".").slice(0, 100);
  throw new InvalidInput(path, unknown.length > 0 ? "is not a field of this kind of destination" : issue.message);
}

function isLeftOut(name: string, value: unknown): boolean {
  const isEmpty = Array.isArray(value) ? value.length === 0 : typeof value === "string" && value.trim() === "";
  return value === null || (isEmpty && ["cc", "bcc", "reply_to", "blocks", "attachments", "transport"].includes(name));
}
