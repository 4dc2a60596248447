import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, onTestFinished, test } from "vitest";
import { announce, duebell, TABLES } from "./announcement.ts";

test("every user gets the HTML, with a link of their own, and no waiting row holds it", async () => {
  const db = env.NOTIFICATIONS_DB;
  const queue = await createTestQueue(duebell, env);
  await db.batch(TABLES.map((table) => db.prepare(table)));
  onTestFinished(() => db.exec("DROP TABLE users; DROP TABLE announcements"));
  await db.exec(
    "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 150) INSERT INTO users SELECT i, i || '@example.com' FROM n",
  );

  const text = "News. ".repeat(7000);
  await announce(db, {
    id: "spring",
    title: "Spring news",
    html: `<p>${text}</p><a href="{{unsubscribe_url}}">Stop</a>`,
  });
  expect(
    await db.prepare("SELECT max(length(concat(channels, data))) AS most FROM notifications").first("most"),
  ).toBeLessThan(100);

  await queue.advance("1m");
  expect(queue.emails.filter(({ html }) => html.includes(text))).toHaveLength(150);
  expect(new Set(queue.emails.map(({ html }) => /href="(https.*?)"/.exec(html)[1])).size).toBe(150);
});
