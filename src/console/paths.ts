export const HOME = "/console";

type Query = Record<string, string | number | null | undefined>;

/**
 * An address within the console. Users' ids always travel in the query: a browser would resolve `..` in a path, and
 * rewrite the line breaks in a form's field.
 */
export function pathTo(page: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value == null ? [] : [[name, String(value)]]));
  return `${HOME}${page}${given.length > 0 ? `?${new URLSearchParams(given)}` : ""}`;
}

export function timelinePath(id: string): string {
  return pathTo("/notification", { id });
}

/** `wanted` if it is an address within the console, so that signing in cannot be made to lead elsewhere. */
export function withinConsole(wanted = ""): string {
  return /^\/console(\/[a-z-]+)*(\?[!-~]*)?$/.test(wanted) ? wanted : HOME;
}
