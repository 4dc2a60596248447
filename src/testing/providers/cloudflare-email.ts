// Cloudflare's `send_email` binding, with its documented limits and codes. Miniflare's own checks almost nothing.

type Message = Parameters<SendEmail["send"]>[0];

const MOST = { recipients: 50, bytes: 5 * 1024 * 1024, headerBytes: 2048 };
const ALLOWED_HEADER =
  /^(x-.+|list-.+|in-reply-to|references|precedence|auto-submitted|importance|content-language|keywords|comments|organization|sensitivity)$/i;

export interface FakeCloudflareEmail {
  send(message: Message): Promise<EmailSendResult>;
  /** What it has accepted. */
  readonly mails: (Message & EmailSendResult)[];
  /** The account's own suppression list. */
  readonly suppressed: Set<string>;
  /** If it is given, only these domains may send. */
  domains?: string[];
  /** How many more mails the account may send. */
  quota: number;
}

export function fakeCloudflareEmail(): FakeCloudflareEmail {
  const binding: FakeCloudflareEmail = {
    mails: [],
    suppressed: new Set(),
    quota: Infinity,
    async send(message) {
      const code = findFault(message, binding);
      if (code) throw Object.assign(new Error(`The mail was refused: ${code}`), { code });
      const messageId = `<${crypto.randomUUID()}@example.com>`;
      binding.quota -= 1;
      binding.mails.push({ ...message, messageId });
      return { messageId };
    },
  };
  return binding;
}

function findFault(message: Message, { suppressed, domains, quota }: FakeCloudflareEmail): string | undefined {
  const {
    from,
    to,
    cc = [],
    bcc = [],
    replyTo,
    subject,
    text = "",
    html = "",
    headers = {},
    attachments = [],
  } = message;
  const bare = (address: string | EmailAddress) => (typeof address === "string" ? address : address.email);
  const bytes = (content: EmailAttachment["content"]) =>
    typeof content === "string" ? new TextEncoder().encode(content).length : content.byteLength;
  const recipients = [to ?? [], cc, bcc].flat().map(bare);
  if (!from || recipients.length === 0 || !subject || !(text || html)) return "E_FIELD_MISSING";
  const addresses = [...recipients, ...[from, replyTo ?? []].flat().map(bare)];
  if (Array.isArray(replyTo) || !addresses.every((one) => /^[^\s<>@]+@[^\s<>@]+$/.test(one)))
    return "E_VALIDATION_ERROR";
  if (!attachments.every(({ filename, type, content }) => filename && type && content !== undefined))
    return "E_VALIDATION_ERROR";
  if (recipients.length > MOST.recipients) return "E_TOO_MANY_RECIPIENTS";
  const parts = [text, html, ...attachments.map(({ content }) => content)];
  if (parts.reduce((sum: number, part) => sum + bytes(part), 0) > MOST.bytes) return "E_CONTENT_TOO_LARGE";
  if (!Object.keys(headers).every((name) => ALLOWED_HEADER.test(name))) return "E_HEADER_NOT_ALLOWED";
  if (Object.values(headers).some((value) => bytes(value) > MOST.headerBytes)) return "E_HEADER_VALUE_TOO_LONG";
  if (domains && !domains.includes(bare(from).replace(/.*@/, ""))) return "E_SENDER_NOT_VERIFIED";
  if (recipients.some((address) => suppressed.has(address))) return "E_RECIPIENT_SUPPRESSED";
  return quota < 1 ? "E_DAILY_LIMIT_EXCEEDED" : undefined;
}
