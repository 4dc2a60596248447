/** An entry of `channels` that reaches all of a user's devices. */
export interface PushDestination {
  type: "push";
  /** What `subscriptions` is given. */
  user: string;
  /** For the service worker to open. */
  url?: string;
}

export function parseDestination({ type: _, user, url, ...rest }: Record<string, unknown>): PushDestination {
  const [unknown] = Object.keys(rest);
  if (unknown) throw new Error(`${unknown} is not a field of a push; use user and url`);
  if (typeof user !== "string" || !user) throw new Error("user must be text, such as u7");
  if (url == null) return { type: "push", user };
  if (typeof url !== "string") throw new Error("url must be text, such as /today");
  return { type: "push", user, url };
}
