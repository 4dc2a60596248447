// A channel of your own, for an SMS gateway that takes JSON and an idempotency key.

import { type CustomChannel, type Env, held, outcomeOfResponse } from "duebell";

export interface Sms {
  type: "sms";
  to: string;
}

export interface SmsEnv extends Env {
  SMS_URL: string;
  SMS_KEY: string;
}

export const sms: CustomChannel<Sms, SmsEnv> = {
  type: "sms",
  perSecond: 5,

  parse({ to }) {
    if (typeof to !== "string" || !/^\+\d{7,15}$/.test(to)) throw new Error("to must be a number such as +15550100123");
    return { type: "sms", to };
  },

  address: ({ to }) => to,

  async send({ key, title, destination }, { env, fetch }) {
    const response = await fetch(env.SMS_URL, {
      method: "POST",
      headers: { authorization: `Bearer ${env.SMS_KEY}`, "content-type": "application/json", "idempotency-key": key },
      body: JSON.stringify({ to: destination.to, text: title }),
    });
    return response.status === 401 ? held("invalid_credential", "SMS_KEY was refused") : outcomeOfResponse(response);
  },
};
