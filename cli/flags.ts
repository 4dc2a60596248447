const toggle = { type: "boolean" } as const;
const text = { type: "string" } as const;
const list = { type: "string", multiple: true } as const;

/** Every command's flags, as `parseArgs` takes them. Each command names those that it accepts. */
export const FLAGS = {
  url: text,
  token: text,
  json: toggle,
  help: { ...toggle, short: "h" },

  "error-code": text,
  reason: text,
  tag: text,
  "user-id": text,
  "notification-id": text,
  since: text,
  until: text,
  causes: toggle,
  limit: text,
  cursor: text,
  all: toggle,
  "dry-run": toggle,

  email: list,
  slack: list,
  webhook: list,
  id: text,
  body: text,
  data: text,
  priority: text,
  at: text,
  recurrence: text,
  timezone: text,
  count: text,
};

export type FlagName = keyof typeof FLAGS;

export type Flags = {
  [Name in FlagName]?: (typeof FLAGS)[Name] extends typeof list
    ? string[]
    : (typeof FLAGS)[Name] extends typeof text
      ? string
      : boolean;
};

/** Those of these flags that were given, under the API's names for them. */
export function asFields(flags: Flags, names: readonly FlagName[]): Record<string, string> {
  const given = names.filter((name) => flags[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name.replaceAll("-", "_"), String(flags[name])]));
}

/** Anything but digits is passed on as it is, for the Worker to read or refuse. */
export function asNumber(value: string | undefined): number | string | undefined {
  return value !== undefined && /^\d+$/.test(value) ? Number(value) : value;
}
