import { describe, expect, test } from "vitest";
import { missingSchema } from "../../src/store/monitoring/missing-schema.ts";
import { signIn } from "../console/visitor.ts";
import { cli } from "../operations/callers.ts";
import { bury } from "../operations/dead-rows.ts";
import { failing } from "../operations/helpers.ts";
import { createWorld, email, HOUR, hook, SECRET, status, T0 } from "../support/world.ts";

describe("the CLI", () => {
  test("follows a notification from send to dead letter to delivery", async () => {
    const world = await createWorld();
    const id = "a/b c?";
    world.onFetch = failing("hooks", 410);
    const flags = { id, webhook: [hook().url], data: '{"n":12345678901234567890}' };
    expect((await cli(world, ["send", "Hi\u001b[2J\u009b\nthere"], { ...flags, at: String(T0) })).out).toBe(
      `Queued ${id} for 2090-01-02T09:00:00Z.`,
    );
    expect((await cli(world, ["send", "Again"], flags)).out).toContain("exists already");

    const listed = await cli(world, ["dead"]);
    expect(listed.out.split("\n")).toEqual([
      "ID      DEAD AT               REASON     ERROR     TITLE",
      "a/b c?  2090-01-02T09:00:00Z  permanent  http_410  Hi [2J  there",
    ]);
    const json = (await cli(world, ["dead"], { json: true })).out;
    expect(json).not.toMatch(/[^\n -~]/);
    expect(JSON.parse(json).dead_letters[0].title).toBe("Hi\u001b[2J\u009b\nthere");
    expect((await cli(world, ["dead"], { causes: true })).out).toContain("gone for good");
    expect((await cli(world, ["show", id])).out).toContain("never: it is a dead letter");

    let sent;
    world.onFetch = async (request) => {
      sent = await request.text();
      return status(204);
    };
    expect((await cli(world, ["replay", id], { "dry-run": true })).out).toBe("Would replay 1 dead letter.");
    expect(await cli(world, ["replay", id, "typo"])).toMatchObject({
      code: 1,
      out: expect.stringMatching(/1 dead letter replayed.\n1 of the ids/),
    });
    world.time.jumpTo(T0 + 1000);
    expect((await cli(world, ["tick"])).out).toMatch(/delivered +1/);
    expect(sent).toContain("12345678901234567890");

    const page = JSON.parse((await cli(world, ["show", id], { json: true, limit: "1" })).out);
    expect(page).toMatchObject({ notification: null, deliveries: [{ outcome: "delivered" }] });
    const next = JSON.parse((await cli(world, ["show", id], { json: true, cursor: page.next_cursor })).out);
    expect(next).toMatchObject({ deliveries: [{ outcome: "failed", error_code: "http_410" }], next_cursor: null });
    expect(await cli(world, ["show", "typo"])).toMatchObject({ code: 1, out: "" });
  });

  test("previews in local time, and passes on the Worker's refusal", async () => {
    const world = await createWorld();
    const { out } = await cli(world, ["preview", "0 9 * * fri"], { timezone: "Asia/Tokyo", count: "1" });
    expect(out).toMatch(/2090-01-06T00:00:00Z +Friday,? 6 January 2090.* 09:00$/);
    const refused = await cli(world, ["preview", "whenever"], { json: true });
    expect([refused.code, JSON.parse(refused.out).field]).toEqual([1, "recurrence"]);
  });

  test("exits with a code that tells what is wrong", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: "" } });
    const exit = async (...args) => (await cli(world, ...args)).code;
    expect(await exit(["status"])).toBe(1);
    await world.tick();
    expect(await exit(["status"])).toBe(0);
    expect(await exit(["status"], {}, { DUEBELL_TOKEN: undefined })).toBe(0);
    for (const command of ["status", "dead"]) expect(await exit([command], { token: "wrong" })).toBe(3);
    await world.insert({ channels: [email()] });
    await world.tick();
    expect(await cli(world, ["status"])).toMatchObject({
      code: 4,
      out: expect.stringMatching(/email +missing_credential/),
    });

    await bury(world, 1);
    const misuses = [
      [["nonsense"]],
      [["show"]],
      [["replay"]],
      [["discard"], { all: true, limit: "0" }],
      [["send", "Hi"]],
      [["send", "Hi"], { slack: ["C1"], data: "{" }],
      [["status"], { url: "bell.example.com" }],
      [["status"], { token: "a\nb" }],
    ];
    for (const misuse of misuses) expect(await exit(...misuse)).toBe(2);
    expect(await world.deadLetters()).toHaveLength(1);
  });

  test("replace takes its id as an argument, and sends nothing without one", async () => {
    const world = await createWorld();
    const flags = { title: "Hi", channels: JSON.stringify([hook()]), "next-fire-at": String(T0 + HOUR) };
    const codes = [];
    for (const args of [["replace"], ["replace", ""], ["replace", "a"]])
      codes.push((await cli(world, args, flags)).code);
    expect([codes, (await world.rows()).map(({ id }) => id)]).toEqual([[2, 2, 0], ["a"]]);
  });

  test("edit moves a paused replay that waits for its time, but asks about a paused retry", async () => {
    const world = await createWorld();
    await world.insert(
      { id: "replay", channels: [hook(), hook("status/410")] },
      { id: "retry", channels: [hook("status/500", "down.example.com")], backoff: "1h" },
    );
    await world.tick();
    await cli(world, ["edit", "replay"], { at: String(T0 + HOUR), replay: true });
    const codes = [];
    for (const id of ["replay", "retry"]) {
      await cli(world, ["pause", id]);
      codes.push((await cli(world, ["edit", id], { at: String(T0 + 2 * HOUR) })).code);
    }
    expect([codes, await world.row("replay")]).toMatchObject([[0, 1], { replayed: 1, next_fire_at: T0 + 2 * HOUR }]);
  });

  test("export-user prints all of the export, and update describes each of its flags", async () => {
    const world = await createWorld();
    await world.insert({ id: "a", user_id: "7", body: "x".repeat(500) });
    expect(JSON.parse((await cli(world, ["export-user", "7"])).out).notifications[0].body).toHaveLength(500);
    expect((await cli(world, ["help", "update"])).out).not.toContain("The field");
  });

  test("tells of a tenant's standing pause, as the console does", async () => {
    const world = await createWorld({ settings: { KEEP_SENT_DAYS: 1 } });
    const said = async (...args) => (await cli(world, ...args)).out;
    await world.insert({ id: "sent", tenant: "acme" }, { id: "dead", tenant: "acme", channels: [hook("status/410")] });
    await world.tick();
    await world.insert({ id: "a", tenant: "acme" });
    await said(["pause-tenant", "acme"]);
    const asks = [[["resume", "a"]], [["resume"], { tenant: "acme" }], [["show", "a"]], [["show"], { tenant: "acme" }]];
    for (const ask of asks) expect(await said(...ask)).toContain("duebell resume-tenant acme");
    expect(await said(["status"])).toMatch(/PAUSED TENANT +SINCE\nacme /);
    expect(JSON.parse(await said(["replay", "dead"], { "dry-run": true, json: true })).paused).toBe(1);
    expect(await said(["resend", "sent"])).toContain("its tenant has a standing pause");

    const visitor = await signIn(world);
    const replay = (await visitor.open("/console/dead-letters/replay?id=dead")).text;
    expect([replay.includes("1 is paused"), replay.includes("next tick")]).toEqual([true, false]);
    const resend = await visitor.open("/console/notification/resend?id=sent");
    expect(resend.text).toContain("goes again once the standing pause of the tenant acme ends");
    expect((await resend.submit("/resend?")).text).toContain("once its tenant is resumed");

    const exit = async (tenant) => (await cli(world, ["resume-tenant", tenant])).code;
    expect([await exit("acmee"), await exit("acme")]).toEqual([1, 0]);
    for (const ask of asks) expect(await said(...ask)).not.toContain("standing pause");
  });

  test("doctor names what is wrong, and shows no credential", async () => {
    const world = await createWorld();
    await world.tick();
    const healthy = await cli(world, ["doctor"]);
    expect(healthy).toMatchObject({ code: 0, out: expect.stringMatching(/unset +HEARTBEAT_URL/) });
    for (const secret of [SECRET, "xoxb-test", "re_test", world.env.API_TOKEN])
      expect(healthy.out).not.toContain(secret);

    Object.assign(world.env, { ALERT_CHANNELS: '[{"type":"slak"}]', WEBHOOK_SECRET: "not*base64" });
    world.time.jumpTo(T0 + HOUR);
    const [{ sql }] = await world.sql("SELECT sql FROM sqlite_master WHERE name = 'duebell_replayed'");
    await world.sql("DROP TRIGGER duebell_replayed");
    const { code, out } = await cli(world, ["doctor"]).finally(() => world.sql(sql));
    expect(code).toBe(1);
    expect(out.split("\n").slice(0, 4)).toEqual([
      expect.stringMatching(/^FAILED +migrations +the database lacks duebell_replayed;/),
      expect.stringMatching(/^FAILED +settings +ALERT_CHANNELS\[0\]\.type/),
      expect.stringMatching(/^FAILED +cron +No tick has started for 60 minutes/),
      expect.stringMatching(/^FAILED +credentials +WEBHOOK_SECRET must be/),
    ]);
  });

  test("doctor looks for everything that the migrations make", async () => {
    const world = await createWorld();
    const made = await world.sql(
      "SELECT name FROM sqlite_master WHERE tbl_name NOT GLOB '_cf*' AND tbl_name NOT IN ('d1_migrations', 'sqlite_sequence')",
    );
    expect(missingSchema().read([[]]).sort()).toEqual(made.map(({ name }) => name).sort());
  });
});
