// Uses every entry point of the installed package, so that each is type-checked and bundled.

import { eq } from "drizzle-orm";
import { drizzle } from "drizzle-orm/d1";
import { sqliteTable, text } from "drizzle-orm/sqlite-core";
import { type CustomChannel, createEntrypoint, createWorker, type Env } from "duebell";
import { type Client, createClient, createDrizzleStatements, type InvalidInput } from "duebell/client";
import { webPush } from "duebell/push";
import { notifications } from "duebell/schema";
import * as mirrors from "duebell/slack";

interface ShopEnv extends Env {
  DB: D1Database;
  DUEBELL: Client<Pager>;
}

/** An app's `env` need not have anything of duebell's. */
createWorker<{ DB: D1Database }>({ database: (env) => env.DB, prepare: (_, { env }) => void env.DB.prepare });
createWorker<ShopEnv>({ channels: [webPush({ subscriptions: (_, { env }) => void env.DB.prepare })] });

interface Pager {
  type: "pager";
  team: string;
}

const pager: CustomChannel<Pager, ShopEnv> = { type: "pager", address: ({ team }) => team, send: async () => {} };
const orders = sqliteTable("orders", { id: text().primaryKey() });
const later = { title: "Later", next_fire_at: new Date("2090-01-02T09:00:00Z") };

export class Notifications extends createEntrypoint({ channels: [pager] }) {}

export default {
  ...createWorker({ channels: [pager] }),

  async fetch(_request, env) {
    const db = drizzle(env.DB);
    const channels = [{ type: "email", to: "ada@example.com" }] as const;
    await db.batch([
      db.insert(orders).values({ id: "1" }),
      ...createDrizzleStatements(db).schedule({ ...later, id: "batch", recurrence: "0 9 * * *", channels }),
    ]);
    await createClient(env.DB).schedule({ ...later, id: "client", recurrence: "FREQ=WEEKLY", channels });
    const byRpc = await env.DUEBELL.schedule({ ...later, id: "rpc", channels: [{ type: "pager", team: "ops" }] });
    // @ts-expect-error A title is required.
    const refusal = await env.DUEBELL.schedule({ channels }).catch(({ name, field }: InvalidInput) => ({
      name,
      field,
    }));
    const rows = await db
      .select()
      .from(notifications)
      .where(eq(notifications.title, later.title))
      .orderBy(notifications.id);
    return Response.json({
      ids: rows.map(({ id }) => id),
      year: byRpc.next_fire_at?.getUTCFullYear(),
      refusal,
      hasMirrors: Object.keys(mirrors).length > 0,
    });
  },
} satisfies ExportedHandler<ShopEnv>;
