import { createWorker, type Env } from "duebell";

export const duebell = createWorker();

export default duebell.wrap({
  async fetch(request: Request, env: Env, ctx: ExecutionContext) {
    const { pathname } = new URL(request.url);
    const db = env.NOTIFICATIONS_DB;
    const client = duebell.client(env, ctx);
    if (pathname === "/remind") {
      // Your own row and its reminder commit together, or not at all.
      await db.batch([
        db.prepare("CREATE TABLE IF NOT EXISTS habits (id TEXT PRIMARY KEY)"),
        db.prepare("INSERT OR IGNORE INTO habits VALUES ('stretch')"),
        ...duebell.statements(env).schedule({
          id: "stretch",
          title: "Time to stretch",
          channels: [{ type: "email", to: "ada@example.com" }],
          recurrence: "0 8 * * *", // every day at 08:00, on the user's clock
          timezone: "Europe/Berlin",
        }),
      ]);
    }
    if (pathname === "/now") await client.reschedule("stretch", new Date());
    if (pathname === "/stop") await client.cancel({ id: "stretch" });
    return Response.json(await client.upcoming("stretch", { limit: 3 }));
  },
});
