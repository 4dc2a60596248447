import { createWorker } from "duebell";

export const TABLES = [
  "CREATE TABLE users (id TEXT PRIMARY KEY, email TEXT NOT NULL)",
  "CREATE TABLE announcements (id TEXT PRIMARY KEY, html TEXT NOT NULL)",
];

/** Stores the HTML once, and for each user a small row that names it. */
export async function announce(db: D1Database, { id, title, html }: { id: string; title: string; html: string }) {
  await db.batch([
    db.prepare("INSERT INTO announcements (id, html) VALUES (?, ?)").bind(id, html),
    db
      .prepare(
        `INSERT INTO ${duebell.tables.notifications} (id, title, channels, data, tag, user_id, topic, priority)
         SELECT 'announcement:' || ?1 || ':' || id, ?2, json_array(json_object('type', 'email', 'to', email)),
           json_quote(?1), 'announcement', id, 'announcements', 'low' FROM users`,
      )
      .bind(id, title),
  ]);
}

/** The latest announcement that this isolate has read. Their text never changes. */
let latest: { id: unknown; html: string } | undefined;

export const duebell = createWorker({
  async prepare({ tag, data: id }, { env }) {
    if (tag !== "announcement") return;
    if (latest && latest.id === id) return { html: latest.html };
    const html = await env.NOTIFICATIONS_DB.prepare("SELECT html FROM announcements WHERE id = ?")
      .bind(id)
      .first<string>("html");
    if (html === null) return { skip: "the announcement has been deleted" };
    latest = { id, html };
    return { html };
  },
});
