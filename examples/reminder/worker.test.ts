import { env } from "cloudflare:workers";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";
import worker from "./worker.ts";

test("requests schedule, move and cancel a reminder, and duebell answers its own routes", async () => {
  const queue = await createTestQueue(worker, env, { now: "2037-03-01T12:00:00Z" });
  const open = async (path) => (await queue.fetch(path)).json();
  expect((await open("/remind"))[0]).toMatchObject({ occurrence: "2037-03-02T08:00", at: "2037-03-02T07:00:00.000Z" });
  await queue.advance("5s");
  await open("/now");
  expect(queue.emails).toMatchObject([{ subject: "Time to stretch" }]);
  await queue.advance("1m");
  expect(await (await queue.fetch("/health")).json()).toEqual({ status: "ok" });
  await queue.advance("2d");
  expect(await open("/stop")).toEqual([]);
  await queue.advance("2d");
  expect(queue.emails.map(({ at }) => new Date(at).toISOString().slice(5, 16))).toEqual(["03-01T12:00", "03-03T07:00"]);
});
