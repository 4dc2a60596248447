const PRIVATE_NAME = /(^|\.)(localhost|localdomain|local|internal|intranet|lan|home|corp|arpa)$/;

/** IPv4 blocks that are not on the public internet, as address and prefix length. */
const PRIVATE_BLOCKS: [string, number][] = [
  ["0.0.0.0", 8],
  ["10.0.0.0", 8],
  ["100.64.0.0", 10],
  ["127.0.0.0", 8],
  ["169.254.0.0", 16],
  ["172.16.0.0", 12],
  ["192.0.0.0", 24],
  ["192.0.2.0", 24],
  ["192.168.0.0", 16],
  ["198.18.0.0", 15],
  ["198.51.100.0", 24],
  ["203.0.113.0", 24],
  ["224.0.0.0", 3],
];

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
  return isPublic(host) ? undefined : "must name a public host, or one that is in WEBHOOK_ALLOWED_HOSTS";
}

export function hostOf(url: URL): string {
  return url.hostname.replace(/\.$/, "");
}

function isPublic(host: string): boolean {
  // Global unicast, less the ranges that tunnel to an IPv4 address or are kept for documentation.
  if (host.startsWith("[")) return /^\[[23][\da-f]{3}:/.test(host) && !/^\[(2002:|2001:(0?|db8):)/.test(host);
  if (/^[\d.]+$/.test(host)) {
    return PRIVATE_BLOCKS.every(([block, bits]) => toNumber(host) >>> (32 - bits) !== toNumber(block) >>> (32 - bits));
  }
  return host.includes(".") && !host.endsWith(".") && !PRIVATE_NAME.test(host);
}

function toNumber(address: string): number {
  return address.split(".").reduce((sum, part) => sum * 256 + Number(part), 0);
}
