import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { Webhook } from "standardwebhooks";
import * as z from "zod/mini";
import type { ZodOpenApiPathsObject } from "zod-openapi";
import { findCredentialProblem } from "../channels/credentials.ts";
import { takeReport } from "../email/reports.ts";
import { readReport } from "../email/transports/resend-report.ts";
import type { OutcomeOptions } from "../outcomes/event.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { readText } from "../runtime/settings.ts";
import { misconfigured, Problem } from "./problem.ts";

const PATH = "/v1/events/resend";
const MAX_BODY_KB = 64;

const limit = bodyLimit({
  maxSize: MAX_BODY_KB * 1024,
  onError() {
    throw new Problem(413, "Content Too Large", `an event is at most ${MAX_BODY_KB} KB`);
  },
});

/** Resend knows no token of ours, so its signature alone authorises this route. */
export function resendEventRoutes(options: OutcomeOptions) {
  return new Hono<{ Bindings: Env }>().post(PATH, limit, async (c) => {
    const secrets = requireSecrets(c.env);
    const report = await readReport(verify(await c.req.text(), c.req.raw.headers, secrets));
    if (report) await openDatabase(c.env, options).run(takeReport(report, c.env, options, Date.now()));
    return c.json({ received: true });
  });
}

function requireSecrets(env: Env): string[] {
  const secrets = readText(env, "RESEND_WEBHOOK_SECRET");
  if (!secrets) throw new Problem(401, "Unauthorized", "RESEND_WEBHOOK_SECRET is not set, so every event is refused");
  const problem = findCredentialProblem("RESEND_WEBHOOK_SECRET", secrets);
  if (problem) throw misconfigured(`RESEND_WEBHOOK_SECRET ${problem}`);
  return secrets.split(/\s+/);
}

/** Gives the event. The library also refuses a timestamp that is over five minutes off. */
function verify(body: string, headers: Headers, secrets: string[]): unknown {
  const signed = Object.fromEntries(
    ["id", "timestamp", "signature"].map((name) => [`webhook-${name}`, headers.get(`svix-${name}`) ?? ""]),
  );
  for (const secret of secrets) {
    try {
      return new Webhook(secret).verify(body, signed);
    } catch (error) {
      if (error instanceof SyntaxError) throw new Problem(400, "Bad Request", "the body is not JSON");
    }
  }
  throw new Problem(401, "Unauthorized", "the signature is missing, wrong or stale");
}

export const RESEND_EVENT_PATHS: ZodOpenApiPathsObject = {
  [PATH]: {
    post: {
      operationId: "receiveResendEvent",
      summary: "Take one of Resend's events, signed with RESEND_WEBHOOK_SECRET in the svix-* headers",
      security: [],
      requestBody: {
        content: { "application/json": { schema: z.looseObject({ type: z.string(), data: z.unknown() }) } },
      },
      responses: {
        200: { description: "It was taken, or needed nothing done" },
        401: { description: "The signature is missing, wrong or stale, or the secret is not set" },
      },
    },
  },
};
