import { Hono } from "hono";
import { html } from "hono/html";
import { tokenMatches } from "../../runtime/api-token.ts";
import { sleep } from "../../runtime/clock.ts";
import { type ConsoleContext, type ConsoleEnv, formFields, ownPath, Refusal } from "../context.ts";
import { BRAND, type Page, show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { HOME, pathTo, withinConsole } from "../paths.ts";
import { apiToken, endSession, readFormToken, SESSION_HOURS, startSession } from "../session.ts";
import { createSignInDelay } from "../sign-in-delay.ts";
import { keptForm, showKept, typedFields } from "./kept-form.ts";

const NOT_STAFF = {
  title: "You are not signed in as staff",
  advice: "Sign in to the app in another tab, with an account that may use the console.",
};

export function signInRoutes() {
  const delayFor = createSignInDelay();
  const onwards = (c: ConsoleContext) => c.redirect(withinConsole(c.req.query("next")), 303);
  return new Hono<ConsoleEnv>()
    .get("/sign-in", async (c) =>
      !apiToken(c) || (await readFormToken(c)) ? onwards(c) : show(c, signInPage(c, c.req.query("next"))),
    )
    .post("/sign-in", async (c) => {
      if (!apiToken(c)) return onwards(c);
      const { token = "", kept } = await formFields(c);
      const next = c.req.query("next");
      const isRight = await tokenMatches(token.trim(), c.env);
      const delayMs = delayFor(c.req.header("cf-connecting-ip") ?? "", isRight, Date.now());
      if (delayMs > 0) await sleep(delayMs);
      if (!isRight) return show(c, signInPage(c, next, kept, "That is not this Worker's API token."), 401);
      c.set("formToken", await startSession(c));
      if (!kept) return onwards(c);
      const typed = Object.fromEntries(new URLSearchParams(kept));
      const advice = "Your session had ended, so nothing was changed.";
      return showKept(c, { title: "You are signed in again", advice, action: withinConsole(next), typed }, 200);
    });
}

export function signOutRoutes() {
  return new Hono<ConsoleEnv>()
    .get("/", (c) => {
      if (!c.var.formToken) return c.redirect(HOME, 303);
      const confirm = { label: "Sign out", action: pathTo("/sign-out") };
      return show(c, {
        title: "Sign out",
        body: question(c, { title: "Sign out?", effects: [], confirm, back: HOME }),
      });
    })
    .post("/", async (c) => {
      if (c.var.formToken) await endSession(c);
      return c.redirect(pathTo("/sign-in"), 303);
    });
}

/** The answer to somebody who has no session, and whom `authorize` has not let in. */
export async function turnAway(c: ConsoleContext): Promise<Response> {
  const [wanted, typed] = [ownPath(c), await typedFields(c)];
  if (apiToken(c)) {
    // After signing in, the visitor returns to this address. For an action, that shows its preview again.
    const next = wanted === HOME || wanted === pathTo("/sign-out") ? undefined : wanted;
    if (!typed) return c.redirect(pathTo("/sign-in", { next }), 303);
    return show(c, signInPage(c, next, String(new URLSearchParams(typed as Record<string, string>))), 401);
  }
  if (!c.var.options.authorize) {
    const advice =
      "Choose a long random token, store it with `npx wrangler secret put API_TOKEN`, and sign in with it here.";
    throw new Refusal(403, "The console is off, because API_TOKEN is not set", advice);
  }
  if (typed) return showKept(c, { ...NOT_STAFF, action: wanted, typed }, 403);
  throw new Refusal(403, NOT_STAFF.title, NOT_STAFF.advice, wanted);
}

/** `kept` is what was typed in a form that came without a session. */
function signInPage(c: ConsoleContext, next: string | undefined, kept?: string, mistake?: string): Page {
  const [{ authorize }, action] = [c.var.options, withinConsole(next)];
  const typed = Object.fromEntries(new URLSearchParams(kept));
  const forStaff = kept
    ? html`<p>Or give the token.</p>`
    : html`<p>If you are one of the app's staff, sign in to the app, and <a href="${action}">try again</a>. Or give the token.</p>`;
  const body = html`<div class="gate">
    <p class="brand">${BRAND}</p>
    ${authorize && kept && keptForm(c, { ...NOT_STAFF, action, typed })}
    <form class="card" method="post" action="${pathTo("/sign-in", { next })}">
      <h1>Sign in</h1>
      ${kept && html`<p>Your session has ended. What you typed has been kept.</p><input type="hidden" name="kept" value="${kept}">`}
      ${authorize && forStaff}
      <label for="token">API token</label>
      <input id="token" name="token" type="password" autocomplete="current-password" required autofocus
        aria-describedby="hint" aria-invalid="${mistake ? "true" : "false"}">
      ${mistake && html`<p class="notice bad" role="alert">${mistake}</p>`}
      <button class="button primary">Sign in</button>
      <p id="hint" class="muted">The Worker's <code>API_TOKEN</code> secret. Locally, <code>npx duebell dev</code> prints it.
        You stay signed in for ${SESSION_HOURS} hours.</p>
    </form>
  </div>`;
  return { title: "Sign in", body };
}
