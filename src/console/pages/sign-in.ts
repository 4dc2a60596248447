import { Hono } from "hono";
import { html } from "hono/html";
import { tokenMatches } from "../../runtime/api-token.ts";
import { sleep } from "../../runtime/clock.ts";
import { type ConsoleContext, type ConsoleEnv, formField } from "../context.ts";
import { BRAND, type Page, show } from "../parts/layout.ts";
import { pathTo, withinConsole } from "../paths.ts";
import { readFormToken, requireApiToken, SESSION_HOURS, startSession } from "../session.ts";
import { createSignInDelay } from "../sign-in-delay.ts";

export function signInRoutes() {
  const delayFor = createSignInDelay();
  const onwards = (c: ConsoleContext) => c.redirect(withinConsole(c.req.query("next")), 303);
  return new Hono<ConsoleEnv>()
    .get("/sign-in", async (c) => ((await readFormToken(c)) ? onwards(c) : show(c, signInPage(c.req.query("next")))))
    .post("/sign-in", async (c) => {
      requireApiToken(c);
      const token = await formField(c, "token");
      const isRight = await tokenMatches(token.trim(), c.env);
      const delayMs = delayFor(c.req.header("cf-connecting-ip") ?? "", isRight, Date.now());
      if (delayMs > 0) await sleep(delayMs);
      if (!isRight) {
        return show(c, signInPage(c.req.query("next"), "That is not this Worker's API token."), 401);
      }
      await startSession(c);
      return onwards(c);
    });
}

function signInPage(next: string | undefined, mistake?: string): Page {
  const body = html`<div class="gate">
    <p class="brand">${BRAND}</p>
    <form class="card" method="post" action="${pathTo("/sign-in", { next })}">
      <h1>Sign in</h1>
      <label for="token">API token</label>
      <input id="token" name="token" type="password" autocomplete="current-password" required autofocus
        aria-describedby="hint" aria-invalid="${mistake ? "true" : "false"}">
      ${mistake && html`<p class="notice bad" role="alert">${mistake}</p>`}
      <button class="button primary">Sign in</button>
      <p id="hint" class="muted">The Worker's <code>API_TOKEN</code> secret. Locally, <code>npm start</code> prints it.
        You stay signed in for ${SESSION_HOURS} hours.</p>
    </form>
  </div>`;
  return { title: "Sign in", body };
}
