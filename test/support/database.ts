import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { withPrefix } from "../../drizzle/prefix.ts";

/** `npm run test:guest` runs the engine's tests with these options, beside an app's table that has our name. */
export const PLACEMENT = env.AS_GUEST
  ? { tablePrefix: "duebell_", basePath: "/_duebell" }
  : { tablePrefix: "", basePath: "" };

export const prefixed = (sql) => withPrefix(sql, PLACEMENT.tablePrefix);

let tables;

/** The real D1, built from the real migrations, and empty. */
export async function emptyDatabase() {
  const d1 = env.ENGINE_DB;
  if (!tables) {
    await applyD1Migrations(
      d1,
      env.MIGRATIONS.map(({ name, queries }) => ({ name, queries: queries.map(prefixed) })),
    );
    if (env.AS_GUEST) await d1.exec("CREATE TABLE IF NOT EXISTS notifications (message TEXT)");
    const own = "SELECT name FROM sqlite_master WHERE type = 'table' AND name GLOB 'duebell_*'";
    // Deleting a series leaves records, so notifications go first.
    tables = ["notifications", "held_destinations", ...(await d1.prepare(own).raw()).flat()];
  }
  await d1.batch(tables.map((table) => d1.prepare(prefixed(`DELETE FROM ${table}`))));
  return d1;
}

/** A binding whose every call goes through `around({ statements }, proceed)`. */
export function interceptD1(d1, around, rewrite = (sql) => sql) {
  const wrap = (statement, sql, params = []) => {
    const method =
      (name) =>
      (...args) =>
        around({ statements: [{ sql, params }] }, () => statement[name](...args));
    return {
      statement,
      sql,
      params,
      bind: (...values) => wrap(statement.bind(...values), sql, values),
      ...Object.fromEntries(["all", "run", "first", "raw"].map((name) => [name, method(name)])),
    };
  };
  return {
    prepare: (sql) => wrap(d1.prepare(rewrite(sql)), sql),
    batch: (statements) => around({ statements }, () => d1.batch(statements.map(({ statement }) => statement))),
  };
}

/** The names of the tables in which some value matches. */
export async function tablesHolding(world, pattern) {
  const names = await world.sql(
    "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf*' ORDER BY 1",
  );
  const contents = await world.db.batch(names.map(({ name }) => world.db.prepare(`SELECT * FROM ${name}`)));
  const holding = names.filter((_, index) => pattern.test(JSON.stringify(contents[index].results)));
  return [...new Set(holding.map(({ name }) => (name === prefixed("notifications") ? "notifications" : name)))].sort();
}
