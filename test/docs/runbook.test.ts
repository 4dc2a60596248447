import { describe, expect, test } from "vitest";
import runbook from "../../docs/runbook.md?raw";
import { FINDINGS } from "../../src/monitoring/health/finding.ts";
import { cureFor } from "../../src/notification/cures.ts";
import logSource from "../../src/runtime/log.ts?raw";
import { bury } from "../operations/dead-rows.ts";
import { createWorld, email, slack, T0 } from "../support/world.ts";

describe("the runbook", () => {
  const mentions = (name) => runbook.includes(`\`${name}\``);

  test("covers every log event and every reason for ill health", () => {
    const events = [...logSource.matchAll(/^ {2}"([\w.]+)": \{ level/gm)].map(([, event]) => event);
    expect(events).toContain("tick.failed");
    expect([...events, ...Object.keys(FINDINGS)].filter((name) => !mentions(name))).toEqual([]);
  });

  test("covers every error code that the source spells out, and each has a cure", () => {
    const sources = import.meta.glob("../../src/{channels,planner,sender,email}/**/*.ts", {
      query: "?raw",
      import: "default",
      eager: true,
    });
    const SPELT_OUT =
      /(?:\bheld\(|\b(?:failed|dead)\("\w+", |failUnsent\([^"<\n]*, |deadLetter\(row, "\w+", |\bcode(?::| =|\s===) )"(\w+)"|\/\^\(([a-z_|]+)\)\$\//g;
    const found = [...Object.values(sources).join("").matchAll(SPELT_OUT)].flatMap(
      ([, one, many]) => one ?? many.split("|"),
    );
    // These never become a row's error: they are respelt, or only explain a skip or a possible repeat.
    const codes = found.filter(
      (code) =>
        ![
          "ratelimited",
          "history_too_long",
          "history_rate_limited",
          "invalid_from_address",
          "suppressed",
          "ended",
          "skipped",
        ].includes(code),
    );
    expect(codes).toEqual(expect.arrayContaining(["timeout", "prepare_failed", "missing_credential", "token_revoked"]));
    codes.push("crashed");
    expect(codes.filter((code) => !mentions(code))).toEqual([]);
    expect(codes.filter((code) => cureFor(code, "permanent") === cureFor("unheard_of", "permanent"))).toEqual([]);
  });

  test("its SQL runs, finds what it says, and mends it", async () => {
    const world = await createWorld({ settings: { RESEND_API_KEY: "" } });
    await world.insert(
      { id: "booking-42", user_id: "user-7", channels: [slack(), email("ada@example,com")] },
      { id: "held", channels: [email("bob@example.com")] },
    );
    await world.tick();
    await bury(world, 2, { prefix: "slow" });
    await bury(world, 2, { prefix: "gone", code: "http_410" });
    await world.insert({ id: "bulk", tag: "newsletter", next_fire_at: Date.parse("2020-01-01") });
    await world.sql("INSERT INTO duebell_leases VALUES ('drain:x', 'x', ?, ?, 4)", T0, T0);
    world.env.RESEND_API_KEY = "re_test";

    for (const [, sql] of runbook.matchAll(/```sql\n(.+?)```/gs)) {
      const { results, meta } = await world.db.prepare(sql).all();
      expect(sql.startsWith("SELECT") ? results.length : meta.rows_written, sql).toBeGreaterThan(0);
    }
    expect(await world.holds()).toEqual([]);
    expect(await world.row("bulk")).toMatchObject({ priority: "low", paused: 0 });

    await world.tick();
    expect(await world.rows()).toEqual([]);
    expect(world.resend.emails.map(({ to }) => to).sort()).toEqual(["ada@example.com", "bob@example.com"]);
    expect([world.slack.messages.length, world.receiver.requests.length]).toEqual([1, 3]);
  });
});
