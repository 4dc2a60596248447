const PRIVATE_NAME = /(^|\.)(localhost|localdomain|local|internal|intranet|lan|home|corp|arpa)$/;

/** Gives the reason if a webhook may not be sent to the URL. */
export type UrlGuard = (url: URL) => string | undefined;

/**
 * Why a webhook may not be sent to `url`, if it may not. The URL parser has already turned every spelling of an IP
 * address into the plain one. What a public name resolves to is the platform's to police: a Worker cannot see it.
 */
export function findUrlProblem(url: URL, allowedHosts: string[] | undefined): string | undefined {
  const host = hostOf(url);
  if (allowedHosts) {
    const port = url.port || (url.protocol === "https:" ? 443 : 80);
    const listed = allowedHosts.includes(host) || allowedHosts.includes(`${host}:${port}`);
    return listed ? undefined : "its host is not in WEBHOOK_ALLOWED_HOSTS";
  }
  if (url.protocol !== "https:") return "must use https, unless its host is in WEBHOOK_ALLOWED_HOSTS";
  if (/^\[|^[\d.]+$/.test(host)) return "must name a public host, since a deployed Worker cannot fetch an IP address";
  return isPublic(host) ? undefined : "must name a public host, or one that is in WEBHOOK_ALLOWED_HOSTS";
}

export function isLoopback(url: URL): boolean {
  return /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostOf(url));
}

function hostOf(url: URL): string {
  return url.hostname.replace(/\.$/, "");
}

function isPublic(host: string): boolean {
  return host.includes(".") && !host.endsWith(".") && !PRIVATE_NAME.test(host);
}
