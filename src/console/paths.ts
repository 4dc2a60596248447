import type { Label } from "../store/notifications/labels.ts";

export const HOME = "/console";

export type Query = Record<string, string | number | null | undefined>;

/**
 * An address within the console. Users' ids always travel in the query: a browser would resolve `..` in a path, and
 * rewrite the line breaks in a form's field.
 */
export function pathTo(page: string, query: Query = {}): string {
  return addQuery(`${HOME}${page}`, query);
}

/** Sets these parameters in an address, and removes those that are given no value. */
export function addQuery(address: string, query: Query): string {
  const { pathname, searchParams } = new URL(address, "https://console.invalid");
  for (const [name, value] of Object.entries(query)) {
    if (value == null) searchParams.delete(name);
    else searchParams.set(name, String(value));
  }
  return searchParams.size > 0 ? `${pathname}?${searchParams}` : pathname;
}

export function timelinePath(id: string): string {
  return pathTo("/notification", { id });
}

/** With `by`, the text is looked for as that label alone. */
export function searchPath(text: string, by?: Label, more: Query = {}): string {
  return pathTo("/search", { q: text, by, ...more });
}

/** `wanted` if it is an address within the console, so that signing in cannot be made to lead elsewhere. */
export function withinConsole(wanted = "", otherwise = HOME): string {
  return /^\/console(\/[a-z-]+)*(\?[!-~]*)?$/.test(wanted) ? wanted : otherwise;
}
