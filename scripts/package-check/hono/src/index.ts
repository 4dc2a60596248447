// An app as it is before `duebell init`, but for the one route that uses the client.

import { drizzle } from "drizzle-orm/d1";
import { createDrizzleStatements } from "duebell/client";
import { Hono } from "hono";
import { notifications } from "./schema";

const app = new Hono<{ Bindings: Env }>().post("/v1/replies", async (c) => {
  const db = drizzle(c.env.DB);
  const title = "Somebody has replied";
  await db.batch([
    db.insert(notifications).values({ id: crypto.randomUUID(), title }),
    ...createDrizzleStatements(db, { tablePrefix: "duebell_" }).schedule({
      title,
      channels: [{ type: "email", to: "ada@example.com" }],
    }),
  ]);
  return c.json(await db.select({ title: notifications.title }).from(notifications));
});

export default {
  fetch: app.fetch,
  async scheduled(_, env) {
    await drizzle(env.DB).delete(notifications);
  },
} satisfies ExportedHandler<Env>;
