// The compatibility flags that the app's own Worker needs for duebell: pure functions.

import { environmentsOf, type Section } from "../wrangler-config.ts";
import { type App, mayHaveRoutes, mayUseCloudflareEmail } from "./app.ts";
import { PUBLIC_FETCH } from "./choices.ts";
import { type Addition, append } from "./config-file.ts";

const PRIVATE_FETCH = "global_fetch_private_origin";
/** Without it, an error from the e-mail binding can lose the code that tells a bad address from an outage. */
const ERROR_CODES = {
  flag: "enhanced_error_serialization",
  opposite: "legacy_error_serialization",
  onFrom: "2026-04-21",
};

export function addFlags(app: App): Addition[] {
  const addedToTop = missingFlags(app, app.config);
  return environmentsOf(app.config).flatMap(({ name, own, all, path: start }) => {
    const path = [...start, "compatibility_flags"];
    const flags = all.compatibility_flags ?? [];
    const missing = missingFlags(app, all);
    if (own.compatibility_flags)
      return missing.map((flag, index) => append(path, [...flags, ...missing.slice(0, index)], flag));
    // An environment with no list inherits the top level's, which may not suit a date of its own.
    const inherited = name ? addedToTop : [];
    return missing.join() === inherited.join() ? [] : [{ path, value: [...flags, ...missing] }];
  });
}

/** `sender` is the environment that sends, with what it inherits. */
export function notesOnFlags(app: App, sender: Section): string[] {
  const { flag, opposite } = ERROR_CODES;
  const why = "or it can take a bad address for an outage and hold all mail";
  return [
    !has(sender, PUBLIC_FETCH) &&
      !missingFlags(app, sender).includes(PUBLIC_FETCH) &&
      "A webhook to your own zone would skip Cloudflare's security rules. If customers give you webhook URLs, use --own-worker.",
    environmentsOf(app.config).some(({ all }) => missingFlags(app, all).includes(flag)) &&
      `Your Worker gets the flag ${flag}, with which errors keep their fields across RPC. cloudflareEmail needs it, ${why}.`,
    has(sender, opposite) &&
      mayUseCloudflareEmail(app) &&
      `Remove the flag ${opposite} and run this again. cloudflareEmail needs ${flag}, ${why}.`,
  ].filter((note) => typeof note === "string");
}

/** A flag is left out if the user has chosen its opposite, or if the date turns it on. */
function missingFlags(app: App, section: Section): string[] {
  const { flag, opposite, onFrom } = ERROR_CODES;
  const isBeforeDefault = (section.compatibility_date ?? onFrom) < onFrom;
  return [
    // On a route, a Worker that passes a request on to its origin would call itself. Any own domain shares a zone.
    !has(section, PUBLIC_FETCH, PRIVATE_FETCH) && !mayHaveRoutes(app) && PUBLIC_FETCH,
    !has(section, flag, opposite) && isBeforeDefault && mayUseCloudflareEmail(app) && flag,
  ].filter((one) => typeof one === "string");
}

function has({ compatibility_flags = [] }: Section, ...anyOf: string[]): boolean {
  return anyOf.some((flag) => compatibility_flags.includes(flag));
}
