import {
  delivered,
  type EmailReport,
  type EmailTransport,
  type Env,
  failed,
  held,
  type Mail,
  outcomeOfResponse,
} from "duebell";

export interface PostmarkEnv extends Env {
  POSTMARK_TOKEN?: string;
}

type Answer = { ErrorCode: number; Message: string; MessageID?: string };

export const postmark: EmailTransport<PostmarkEnv> = {
  name: "postmark",
  batchSize: 100,
  check: (env) => (env.POSTMARK_TOKEN ? undefined : "POSTMARK_TOKEN is not set"),

  async send(mails, { env, fetch }) {
    // A mail that Postmark cannot take keeps its place in the answer.
    const sendable = mails.filter(({ attachments }) => attachments.every(({ content }) => content));
    const response = await fetch("https://api.postmarkapp.com/email/batch", {
      method: "POST",
      headers: { "content-type": "application/json", "x-postmark-server-token": env.POSTMARK_TOKEN ?? "" },
      body: JSON.stringify(sendable.map(toPostmark)),
    });
    if (response.status === 401) return held("invalid_credential", "POSTMARK_TOKEN was refused");
    if (!response.ok) return outcomeOfResponse(response);
    const answers = await response.json<Answer[]>();
    return mails.map((mail) => toOutcome(answers[sendable.indexOf(mail)]));
  },
};

function toPostmark({ from, to, cc, bcc, replyTo, subject, text, html, headers, attachments }: Mail) {
  return {
    ...{ From: from, To: to.join(), Cc: cc.join(), Bcc: bcc.join(), ReplyTo: replyTo.join() },
    ...{ Subject: subject, TextBody: text, HtmlBody: html },
    Headers: Object.entries(headers).map(([Name, Value]) => ({ Name, Value })),
    Attachments: attachments.map(({ filename, contentType, contentId, content = [] }) => ({
      Name: filename,
      ContentType: contentType,
      ContentID: contentId && `cid:${contentId}`,
      Content: btoa(Array.from(content, (byte) => String.fromCharCode(byte)).join("")),
    })),
  };
}

function toOutcome(answer: Answer | undefined) {
  if (!answer) return failed("permanent", "invalid", "Postmark fetches no attachment by its path");
  const { ErrorCode, Message, MessageID } = answer;
  const code = `postmark_${ErrorCode}`;
  if (ErrorCode === 0) return delivered(MessageID);
  if ([400, 401].includes(ErrorCode)) return held(code, Message, "own");
  return [405, 412, 413].includes(ErrorCode) ? held(code, Message) : failed("permanent", code, Message);
}

type Event = { RecordType: string; MessageID: string; Email?: string; Recipient?: string; Type?: string };

const TYPES = { Delivery: "confirmed", Bounce: "bounced", SpamComplaint: "complained" } as const;

/** What the body of one of Postmark's webhooks reports, if anything. */
export function toReport({ RecordType, MessageID, Email, Recipient, Type }: Event): EmailReport | undefined {
  const type = TYPES[RecordType as keyof typeof TYPES];
  return type && { type, provider_id: MessageID, address: Email ?? Recipient, permanent: Type === "HardBounce" };
}
