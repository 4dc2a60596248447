// Four names in the schema do not begin with `duebell_`, and an app may have tables of its own by those names. SQL is
// written without a prefix everywhere, migrations included, and gets it here on its way to D1.

/** A view whose name says which table is duebell's. Reading it fails if the prefix is wrong. */
export const OWNERSHIP = "duebell_owns_notifications";

/** Has one row if that view is there, and none if it is not. */
export const OWNERSHIP_COLUMNS = `pragma_table_info('${OWNERSHIP}')`;

export const PREFIXED = ["notifications", "dead_letters", "delivery_log", "held_destinations"] as const;

/** Text in quotes and comments match too, so that the names in them are left alone. */
const NAMES = new RegExp(`'[^']*'|--.*|\\b(duebell_owns_)?(${PREFIXED.join("|")})\\b`, "g");

export function withPrefix(sql: string, prefix: string): string {
  if (!prefix) return sql;
  return sql
    .replace(NAMES, (text, before = "", name) => (name ? before + prefix + name : text))
    .replace(OWNERSHIP_COLUMNS, OWNERSHIP_COLUMNS.replace("notifications", `${prefix}notifications`));
}
