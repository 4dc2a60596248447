import { html } from "hono/html";
import { HTTPException } from "hono/http-exception";
import { InvalidInput } from "../../input/invalid-input.ts";
import { cureForSchema } from "../../runtime/database.ts";
import type { ErrorOptions } from "../../runtime/errors.ts";
import { reportFailedRequest } from "../../runtime/request-failure.ts";
import { type ConsoleContext, Refusal } from "../context.ts";
import { prose } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { HOME } from "../paths.ts";

export async function showFailure(error: Error, c: ConsoleContext, options: ErrorOptions): Promise<Response> {
  const { status, message, advice, retryPath } = asRefusal(error);
  if (status >= 500) await reportFailedRequest(error, c, c.req.path, options);
  const body = html`<div class="gate"><div class="card">
    <h1>${message}</h1>
    <p>${prose(advice)}</p>
    <a class="button" href="${retryPath ?? HOME}">${retryPath ? "Try again" : "Go to the overview"}</a>
  </div></div>`;
  return show(c, { title: message, body }, status);
}

function asRefusal(error: Error): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof InvalidInput) return new Refusal(500, "A setting is wrong", error.message);
  if (error instanceof HTTPException && error.status === 403) {
    return new Refusal(403, "That form did not come from the console", "It was refused, and nothing was changed.");
  }
  if (cureForSchema(error)) {
    const advice =
      "Apply them with `npx wrangler d1 migrations apply NOTIFICATIONS_DB --remote`, and check that `tablePrefix` is the one that they were written with.";
    return new Refusal(503, "The database is missing its migrations", advice);
  }
  return new Refusal(500, "Something went wrong", "Try again. The cause is in Workers Logs, under `request.failed`.");
}
