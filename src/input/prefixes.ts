// The two prefixes that keep duebell apart from an app: one for tables, and one for routes.

import { InvalidInput } from "./invalid-input.ts";

export function readTablePrefix(prefix: unknown = ""): string {
  if (typeof prefix === "string" && /^((?!sqlite_|_cf_)[a-z_]\w{0,31})?$/i.test(prefix)) return prefix;
  throw new InvalidInput("tablePrefix", 'use up to 32 letters, digits and underscores, such as "duebell_"');
}

/** Gives it with a slash at its start and none at its end, or else empty. */
export function readBasePath(path: unknown = ""): string {
  const parts = typeof path === "string" ? path.split("/").filter(Boolean) : undefined;
  if (parts?.every((part) => /^(?!\.+$)[\w.~-]+$/.test(part))) return parts.map((part) => `/${part}`).join("");
  throw new InvalidInput("basePath", 'must be a path of letters, digits, dashes and underscores, such as "/_duebell"');
}
