// Each fixture is a database that a release left in every state it has, with what the providers had accepted by then,
// and the delivery keys under which that release went on to deliver it.

import { applyD1Migrations } from "cloudflare:test";
import { env } from "cloudflare:workers";
import format1 from "./fixtures/format-1.json";
import format2 from "./fixtures/format-2.json";
import format3 from "./fixtures/format-3.json";

/** `migrations` is how many the release had. */
export const RELEASES = [
  { format: 1, fixture: format1, migrations: 2, d1: env.FORMAT_1_DB },
  { format: 2, fixture: format2, migrations: 4, d1: env.FORMAT_2_DB },
  { format: 3, fixture: format3, migrations: 5, d1: env.FORMAT_3_DB },
];

export const select = async (d1, sql) => (await d1.prepare(sql).all()).results;

/** Makes the release's database afresh, as that release left it. */
export async function restore({ d1, fixture, migrations }) {
  const made =
    "SELECT type, name FROM sqlite_master WHERE type <> 'index' AND name NOT GLOB '_cf*' AND name NOT GLOB 'sqlite*'";
  const drops = (await select(d1, made)).map(({ type, name }) => d1.prepare(`DROP ${type} IF EXISTS ${name}`));
  if (drops.length > 0) await d1.batch(drops);
  await applyD1Migrations(d1, env.MIGRATIONS.slice(0, migrations));

  const inserts = Object.entries(fixture.tables)
    .filter(([, rows]) => rows.length > 0)
    .map(([table, rows]) => {
      const columns = Object.keys(rows[0]);
      const values = columns.map((column) => `value ->> '${column}'`);
      return d1
        .prepare(`INSERT INTO ${table} (${columns}) SELECT ${values} FROM json_each(?)`)
        .bind(JSON.stringify(rows));
    });
  if (inserts.length > 0) await d1.batch(inserts);
}

/** Applies the migrations that the release lacks, or those before `end`. */
export async function upgrade({ d1 }, end?) {
  await applyD1Migrations(d1, env.MIGRATIONS.slice(0, end));
  return d1;
}
