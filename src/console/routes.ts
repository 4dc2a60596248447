import { Hono } from "hono";
import type { TickOptions } from "../jobs/tick.ts";
import { assetRoutes } from "./assets.ts";
import { type ConsoleEnv, Refusal } from "./context.ts";
import { ownFormsOnly, signedIn, strictHeaders } from "./guards.ts";
import { showFailure } from "./pages/failure.ts";
import { signInRoutes } from "./pages/sign-in.ts";
import { pathTo } from "./paths.ts";
import { endSession } from "./session.ts";

/** The console, to be mounted at `/console`. Everything below `signedIn` needs a session. */
export function consoleRoutes(_options: TickOptions) {
  return new Hono<ConsoleEnv>()
    .onError(showFailure)
    .use(strictHeaders, ownFormsOnly)
    .route("/", assetRoutes())
    .route("/", signInRoutes())
    .use(signedIn)
    .post("/sign-out", (c) => {
      endSession(c);
      return c.redirect(pathTo("/sign-in"), 303);
    })
    .all("*", () => {
      throw new Refusal(404, "There is no such page", "Check the address, or search for a notification above.");
    });
}
