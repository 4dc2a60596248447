import { html } from "hono/html";
import { isAboutSetting, Problem } from "../../api/problem.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { Interrupted } from "../../operations/errors.ts";
import { cureForSchema } from "../../runtime/database.ts";
import type { ErrorOptions } from "../../runtime/errors.ts";
import { reportFailedRequest } from "../../runtime/request-failure.ts";
import { type ConsoleContext, ownPath, Refusal } from "../context.ts";
import { counted } from "../format.ts";
import { prose } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { HOME } from "../paths.ts";

export async function showFailure(error: Error, c: ConsoleContext, options: ErrorOptions): Promise<Response> {
  const { status, message, advice, retryPath } = asRefusal(error, c);
  if (status >= 500) await reportFailedRequest(error, c, c.req.path, options);
  const body = html`<div class="gate"><div class="card">
    <h1>${message}</h1>
    <p>${prose(advice)}</p>
    <a class="button" href="${retryPath ?? HOME}">${retryPath ? "Try again" : "Go to the overview"}</a>
  </div></div>`;
  return show(c, { title: message, body }, status);
}

function asRefusal(error: Error, c: ConsoleContext): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof InvalidInput && !isAboutSetting(error, c.env))
    return new Refusal(400, "That URL is not valid", error.message);
  if (error instanceof InvalidInput) return new Refusal(500, "A setting is wrong", error.message);
  if (error instanceof Problem && error.status === 403)
    return new Refusal(403, "A viewer cannot do that", "Nothing was changed. Ask an operator.");
  if (error instanceof Interrupted) {
    const advice = `The action had changed ${counted(error.changed, "row")}. Repeat it for the rest. The cause is in Workers Logs, under \`request.failed\`.`;
    return new Refusal(500, "That stopped part of the way through", advice, ownPath(c));
  }
  if (cureForSchema(error)) {
    const advice =
      "Apply them with `npx wrangler d1 migrations apply NOTIFICATIONS_DB --remote`, and check that `tablePrefix` is the one that they were written with.";
    return new Refusal(503, "The database is missing its migrations", advice);
  }
  return new Refusal(500, "Something went wrong", "Try again. The cause is in Workers Logs, under `request.failed`.");
}
