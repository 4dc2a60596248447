import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import worker, { duebell } from "./worker.ts";

/** Postmark answers 200 even when some mails fail, with a result for each in order. */
async function createPostmark(errorCodes = {}) {
  const batches = [];
  async function fetch(request) {
    if (request.headers.get("x-postmark-server-token") !== "token") return new Response(null, { status: 401 });
    const mails = await request.json();
    batches.push(mails);
    return Response.json(
      mails.map(({ To }) =>
        errorCodes[To] ? { ErrorCode: errorCodes[To], Message: "No" } : { ErrorCode: 0, MessageID: `id-${To}` },
      ),
    );
  }
  const settings = { POSTMARK_TOKEN: "token", POSTMARK_WEBHOOK_PASSWORD: "password" };
  const queue = await createTestQueue(worker, env, { fetch, settings });
  const mail = (...addresses) =>
    duebell
      .client(queue.env)
      .scheduleMany(addresses.map((to) => ({ title: "Hello", channels: [{ type: "email", to }] })));
  return { queue, batches, mail };
}

const column = async (sql) => (await env.NOTIFICATIONS_DB.prepare(sql).raw()).flat();

test("mails go in one batch, and one that Postmark refuses is the only dead letter", async () => {
  const { queue, batches, mail } = await createPostmark({ "gone@example.com": 406 });
  await mail("ada@example.com", "gone@example.com", "bob@example.com");
  await queue.advance("1m");
  expect(batches.map(({ length }) => length)).toEqual([3]);
  expect(queue.emails.map(({ to }) => to).sort()).toEqual(["ada@example.com", "bob@example.com"]);
  expect(await column("SELECT error_code FROM dead_letters")).toEqual(["postmark_406"]);
});

test("a sender that is not confirmed holds its mail", async () => {
  const { queue, mail } = await createPostmark({ "ada@example.com": 400 });
  await mail("ada@example.com");
  await queue.advance("1m");
  expect(await column("SELECT state, lane FROM duebell_status")).toEqual(["held", "email:EMAIL_FROM"]);
});

test("an address that has bounced is not mailed again", async () => {
  const { queue, batches, mail } = await createPostmark();
  await mail("ada@example.com");
  await queue.advance("1m");
  const bounce = {
    RecordType: "Bounce",
    Type: "HardBounce",
    MessageID: "id-ada@example.com",
    Email: "ada@example.com",
  };
  const post = (password) =>
    queue.fetch("/postmark", {
      method: "POST",
      headers: { authorization: `Basic ${btoa(`postmark:${password}`)}` },
      body: JSON.stringify(bounce),
    });
  expect([(await post("wrong")).status, (await post("password")).status]).toEqual([401, 204]);

  await mail("ada@example.com");
  await queue.advance("1m");
  expect(batches).toHaveLength(1);
});
