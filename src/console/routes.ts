// The console: HTML that is rendered in the Worker, with no script. A page in pages/ reads what it needs, usually in
// one D1 call, and builds its markup from parts/. An action is a form that leads to a preview and then to a POST;
// mend/ has those on a row or a tenant. Every write is one of the operations, by `operate`. guards.ts
// and session.ts decide who may see and send them.

import { Hono } from "hono";
import type { AppOptions } from "../api/worker-client.ts";
import { assetRoutes } from "./assets.ts";
import { type ConsoleEnv, Refusal } from "./context.ts";
import { operatorsOnly, ownFormsOnly, signedIn, strictHeaders, underBasePath } from "./guards.ts";
import { editRoutes } from "./mend/edit.ts";
import { occurrenceRoutes } from "./mend/occurrence.ts";
import { resendRoutes } from "./mend/resend.ts";
import { rowActionRoutes } from "./mend/row-actions.ts";
import { tenantRoutes } from "./mend/tenant.ts";
import { showActions } from "./pages/actions.ts";
import { deadLetterActionRoutes } from "./pages/dead-letter-actions.ts";
import { showDeadLetters } from "./pages/dead-letters.ts";
import { showFailure } from "./pages/failure.ts";
import { releaseRoutes, showHolds } from "./pages/holds.ts";
import { showOverview } from "./pages/overview.ts";
import { showSearch } from "./pages/search.ts";
import { signInRoutes, signOutRoutes } from "./pages/sign-in.ts";
import { showSuppressions, suppressionRoutes } from "./pages/suppressions.ts";
import { showTimeline } from "./pages/timeline.ts";
import { showWaiting } from "./pages/waiting.ts";

/** The console, to be mounted at `/console`. Everything below `signedIn` is for staff alone. */
export function consoleRoutes(options: AppOptions) {
  const routes = new Hono<ConsoleEnv>()
    .onError((error, c) => showFailure(error, c, options))
    .use(underBasePath(options), strictHeaders, ownFormsOnly)
    .route("/", assetRoutes())
    .route("/", signInRoutes())
    .use(signedIn)
    .get("/", (c) => showOverview(c, options))
    .get("/search", showSearch)
    .get("/notification", showTimeline)
    .get("/dead-letters", showDeadLetters)
    .get("/waiting", showWaiting)
    .get("/suppressions", showSuppressions)
    .get("/holds", showHolds)
    .get("/actions", showActions)
    .route("/sign-out", signOutRoutes());

  const actions = {
    "/notification": rowActionRoutes()
      .route("/", occurrenceRoutes())
      .route("/edit", editRoutes())
      .route("/resend", resendRoutes()),
    "/tenant": tenantRoutes(),
    "/dead-letters": deadLetterActionRoutes(),
    "/suppressions": suppressionRoutes(),
    "/holds": releaseRoutes(),
  };
  for (const [path, below] of Object.entries(actions)) routes.use(`${path}/*`, operatorsOnly).route(path, below);

  return routes.all("*", () => {
    throw new Refusal(404, "There is no such page", "Check the address, or search for a notification above.");
  });
}
