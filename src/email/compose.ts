import { decodeBase64 } from "hono/utils/encode";
import { getMimeType, mimes } from "hono/utils/mime";
import type { Message } from "../channels/channel.ts";
import type { Attachment, EmailDestination } from "../notification/destination-types.ts";
import { cut, oneLine } from "../notification/text.ts";
import type { Mail, MailAttachment } from "./transport.ts";

/** The longest line that RFC 5322 allows. */
const SUBJECT_LIMIT = 998;
const OFFICE = "application/vnd.openxmlformats-officedocument";
const MEDIA_TYPES = { ...mimes, docx: `${OFFICE}.wordprocessingml.document`, xlsx: `${OFFICE}.spreadsheetml.sheet` };

export function composeMail({ key, title, body, destination }: Message<EmailDestination>, defaultFrom: string): Mail {
  const {
    from = defaultFrom,
    to,
    cc = [],
    bcc = [],
    reply_to = [],
    html,
    headers = {},
    attachments = [],
  } = destination;
  return {
    key,
    from,
    to: [to].flat(),
    cc: [cc].flat(),
    bcc: [bcc].flat(),
    replyTo: [reply_to].flat(),
    subject: cut(oneLine(title), SUBJECT_LIMIT),
    text: html && !body ? undefined : body || title,
    html,
    headers,
    attachments: attachments.map(toMailAttachment),
  };
}

function toMailAttachment({ filename, content_type, content_id, text, content, path }: Attachment): MailAttachment {
  return {
    filename,
    contentType: content_type ?? getMimeType(filename, MEDIA_TYPES) ?? "application/octet-stream",
    contentId: content_id ?? undefined,
    ...(path ? { path } : { content: text ? new TextEncoder().encode(text) : decodeBase64(content ?? "") }),
  };
}
