// A channel of your own, for Twilio. Twilio takes no idempotency key, so a text can arrive twice after a timeout.

import { type CustomChannel, delivered, type Env, failed, held, outcomeOfResponse, unreachable } from "duebell";

export interface Sms {
  type: "sms";
  to: string;
}

export interface SmsEnv extends Env {
  TWILIO_ACCOUNT_SID: string;
  TWILIO_AUTH_TOKEN: string;
  TWILIO_FROM: string;
}

/** Twilio's codes for a number that is not valid, has replied STOP, or is not a mobile. */
const UNREACHABLE = [21211, 21610, 21614];
/** Its codes for a sender that is not valid, or cannot send texts. */
const BAD_SENDER = [21212, 21606];

export const sms: CustomChannel<Sms, SmsEnv> = {
  type: "sms",
  perSecond: 5,

  parse({ to }) {
    if (typeof to !== "string" || !/^\+\d{7,15}$/.test(to)) throw new Error("to must be a number such as +15550100123");
    return { type: "sms", to };
  },

  address: ({ to }) => to,

  async send({ title, destination }, { env, fetch }) {
    const response = await fetch(`https://api.twilio.com/2010-04-01/Accounts/${env.TWILIO_ACCOUNT_SID}/Messages.json`, {
      method: "POST",
      headers: { authorization: `Basic ${btoa(`${env.TWILIO_ACCOUNT_SID}:${env.TWILIO_AUTH_TOKEN}`)}` },
      body: new URLSearchParams({ From: env.TWILIO_FROM, To: destination.to, Body: title }),
    });
    if (response.ok) return delivered((await response.json<{ sid: string }>()).sid);
    if (response.status === 401) return held("invalid_credential", "TWILIO_AUTH_TOKEN was refused");
    if (response.status !== 400) return outcomeOfResponse(response);

    const { code, message } = await response.json<{ code: number; message: string }>();
    if (UNREACHABLE.includes(code)) return unreachable(`twilio_${code}`, message);
    if (BAD_SENDER.includes(code)) return held("invalid_credential", "TWILIO_FROM was refused");
    return failed("permanent", `twilio_${code}`, message);
  },
};
