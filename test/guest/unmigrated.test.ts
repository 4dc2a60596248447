import { env } from "cloudflare:workers";
import { createStatements } from "duebell/client";
import { expect, test } from "vitest";

test("a batch on a database without duebell's tables says what to run", async () => {
  const db = env.APP_DB;
  const statements = createStatements(db, { tablePrefix: "unmigrated_" }).cancel({ id: "1" });
  await expect(db.batch(statements)).rejects.toThrow("npx wrangler d1 migrations apply NOTIFICATIONS_DB --remote");
});
