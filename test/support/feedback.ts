import { eventAbout, signEvent } from "../../src/testing/providers/resend/events.ts";
import { createWorld } from "./world.ts";

export const secretOf = (letter) => `whsec_${btoa(letter.repeat(32))}`;

export const FEEDBACK = {
  RESEND_WEBHOOK_SECRET: secretOf("r"),
  UNSUBSCRIBE_SECRET: secretOf("u"),
  PUBLIC_URL: "https://bell.example.com/",
};

/** A world that hears from Resend, and collects in `told` what `onOutcome` is given. */
export async function listeningWorld({ settings, options } = {}) {
  const told = [];
  const onOutcome = (event) => told.push(event);
  const world = await createWorld({ settings: { ...FEEDBACK, ...settings }, options: { onOutcome, ...options } });
  return Object.assign(world, { told });
}

export function post(world, event, secret = FEEDBACK.RESEND_WEBHOOK_SECRET, at = world.time.now) {
  const { headers, ...init } = signEvent(event, secret, at);
  return world.request("/v1/events/resend", { ...init, headers: { ...headers, authorization: "" } });
}

export const report = (world, email, kind, recipient) => post(world, eventAbout(email, kind, recipient));

export const suppressionsOf = (world) =>
  world.sql("SELECT address, topic, reason FROM duebell_suppressions ORDER BY 1, 2");
