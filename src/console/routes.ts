// The console: HTML that is rendered in the Worker, with no script. A page in pages/ reads what it needs, usually in
// one D1 call, and builds its markup from parts/. An action is a form that leads to a preview and then to a POST;
// mend/ has those on a row or a tenant. guards.ts and session.ts decide who may see and send them.

import { Hono } from "hono";
import type { TickOptions } from "../run/tick.ts";
import { assetRoutes } from "./assets.ts";
import { type ConsoleEnv, Refusal } from "./context.ts";
import { ownFormsOnly, signedIn, strictHeaders, underBasePath } from "./guards.ts";
import { editRoutes } from "./mend/edit.ts";
import { resendRoutes } from "./mend/resend.ts";
import { rowActionRoutes } from "./mend/row-actions.ts";
import { tenantRoutes } from "./mend/tenant.ts";
import { deadLetterActionRoutes } from "./pages/dead-letter-actions.ts";
import { showDeadLetters } from "./pages/dead-letters.ts";
import { showFailure } from "./pages/failure.ts";
import { holdRoutes } from "./pages/holds.ts";
import { showOverview } from "./pages/overview.ts";
import { showSearch } from "./pages/search.ts";
import { signInRoutes } from "./pages/sign-in.ts";
import { suppressionRoutes } from "./pages/suppressions.ts";
import { showTimeline } from "./pages/timeline.ts";
import { showWaiting } from "./pages/waiting.ts";
import { HOME, pathTo } from "./paths.ts";
import { endSession } from "./session.ts";

/** The console, to be mounted at `/console`. Everything below `signedIn` needs a session. */
export function consoleRoutes(options: TickOptions) {
  return new Hono<ConsoleEnv>()
    .onError((error, c) => showFailure(error, c, options))
    .use(underBasePath(options), strictHeaders, ownFormsOnly)
    .route("/", assetRoutes())
    .route("/", signInRoutes())
    .use(signedIn)
    .get("/", (c) => showOverview(c, options))
    .get("/search", showSearch)
    .get("/notification", showTimeline)
    .route("/notification", rowActionRoutes())
    .route("/notification/edit", editRoutes())
    .route("/notification/resend", resendRoutes())
    .route("/tenant", tenantRoutes())
    .get("/dead-letters", showDeadLetters)
    .route("/dead-letters", deadLetterActionRoutes())
    .get("/waiting", showWaiting)
    .route("/suppressions", suppressionRoutes(options))
    .route("/holds", holdRoutes())
    .get("/sign-out", (c) => c.redirect(HOME, 303))
    .post("/sign-out", async (c) => {
      await endSession(c);
      return c.redirect(pathTo("/sign-in"), 303);
    })
    .all("*", () => {
      throw new Refusal(404, "There is no such page", "Check the address, or search for a notification above.");
    });
}
