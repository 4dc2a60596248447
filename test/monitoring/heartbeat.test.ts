import { describe, expect, test } from "vitest";
import { createWorld, hang, status, T0 } from "../support/world.ts";
import { failPlanning, listen } from "./helpers.ts";

describe("the heartbeat", () => {
  const HEARTBEAT_URL = "https://ping.example.com/abc";
  const pings = (world) =>
    world.fetches.filter(({ url }) => url.includes("ping.")).map(({ url }) => new URL(url).pathname);

  test("marks a scheduled tick's start and its outcome, and no other tick's", async () => {
    const world = await createWorld({ settings: { HEARTBEAT_URL } });
    world.onFetch = () => status(200);
    await world.tick();
    await world.tick(T0);
    await world.request("/v1/ticks", { method: "POST" });
    world.onD1 = failPlanning;
    await expect(world.tick()).rejects.toThrow();
    expect(pings(world)).toEqual(["/abc/start", "/abc", "/abc/start", "/abc/fail"]);
  });

  test("that hangs neither holds up a send nor fails the tick", async () => {
    const world = await createWorld({ settings: { HEARTBEAT_URL } });
    listen(world, (request) => (request.url.includes("ping.") ? hang(request) : undefined));
    await world.insert({});
    expect(await world.tick()).toMatchObject({ event: "tick.completed", delivered: 1 });
    expect(await world.deliveryLog()).toMatchObject([{ attempted_at: T0 }]);
    expect(world.events("heartbeat.failed")).toMatchObject([{ signal: "start" }, { signal: "success" }]);
  });
});
