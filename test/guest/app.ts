import { env } from "cloudflare:workers";
import { createWorker } from "../../src/package.ts";
import { createTestQueue } from "../../src/testing/index.ts";

export const OPTIONS = { database: (bindings) => bindings.DB, tablePrefix: "duebell_", basePath: "/_duebell" };
export const MAIL = { id: "1", title: "Hello", channels: [{ type: "email", to: "ada@example.com" }] };
export const db = env.APP_DB;

/** An app whose database has a `notifications` of its own, with one row and all of duebell's columns. */
export async function createApp(app, { options, settings, ...how } = {}) {
  const duebell = createWorker({ ...OPTIONS, ...options });
  const worker = duebell.wrap(app, how);
  const queue = await createTestQueue(worker, { DB: db }, { settings });
  await db.exec("DROP TABLE IF EXISTS notifications");
  await db.exec("CREATE TABLE notifications AS SELECT * FROM duebell_notifications");
  await db.exec("INSERT INTO notifications (id, title, tag, user_id, paused) VALUES ('1', 'Mine', 't', 'u', 0)");
  return { duebell, worker, queue };
}

export const appRows = () => db.prepare("SELECT id, title, paused, next_fire_at FROM notifications").raw();
export const UNTOUCHED = [["1", "Mine", 0, null]];
