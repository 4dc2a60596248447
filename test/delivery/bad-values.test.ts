import { describe, expect, test } from "vitest";
import { createWorld, slack, T0 } from "../support/world.ts";
import { HOOK } from "./times.ts";

describe("bad values", () => {
  const valid = { id: "'a'", title: "'Hi'", channels: `'${HOOK}'`, next_fire_at: String(T0) };
  const cases = [
    ["next_fire_at", "1798794000", /next_fire_at.*seconds.*multiply/],
    ["next_fire_at", "1798794000000000", /next_fire_at.*microseconds/],
    ["next_fire_at", "'2027-01-01T09:00:00Z'", /next_fire_at.*date string/],
    ["ends_at", "1798794000", /ends_at.*milliseconds/],
    ["ends_at", "'tomorrow'", /ends_at.*milliseconds/],
    ["expires_after_ms", "'1h'", /expires_after_ms/],
    ["channels", "'slack'", /channels.*JSON array/],
    ["channels", `'{"type":"slack"}'`, /channels.*JSON array/],
    ["channels", "'[]'", /channels.*1 to 20/],
    ["channels", `'${JSON.stringify(Array(21).fill(slack()))}'`, /channels.*1 to 20/],
    ["channels", "NULL", /channels/],
    ["title", "NULL", /title/],
    ["title", "' '", /title/],
    ["id", "NULL", /\.id/],
    ["id", "'a' || char(0) || 'b'", /\.id/],
    ["data", "'{oops'", /data.*JSON/],
    ["body", "hex(zeroblob(131073))", /over 256 KB/],
    ["tag", "hex(zeroblob(128))", /tag/],
    ["priority", "'urgent'", /priority.*high, normal or low/],
    ["on_partial", "NULL", /on_partial/],
    ["paused", "'yes'", /paused/],
    ["timezone", "NULL", /timezone/],
  ];

  test.each(cases)("%s = %s is refused with its cure, however it is written", async (column, value, message) => {
    const world = await createWorld();
    const row = { ...valid, [column]: value };
    for (const verb of ["INSERT", "INSERT OR IGNORE", "INSERT OR REPLACE"]) {
      const insert = `${verb} INTO notifications (${Object.keys(row)}) VALUES (${Object.values(row)})`;
      await expect(world.sql(insert)).rejects.toThrow(message);
    }
    await world.insert({ id: "a" });
    await expect(world.sql(`UPDATE OR IGNORE notifications SET ${column} = ${value}`)).rejects.toThrow(message);
  });

  test("a new row cannot be a dead letter", async () => {
    const world = await createWorld();
    await expect(world.insert({ next_fire_at: null })).rejects.toThrow(/next_fire_at: NULL marks a dead letter/);
  });

  test("a title and channels are enough, and an insert changes one row", async () => {
    const world = await createWorld();
    const { meta } = await world.db
      .prepare("INSERT INTO notifications (title, channels) VALUES ('Hi', ?)")
      .bind(HOOK)
      .run();
    expect(meta).toMatchObject({ changes: 1, rows_written: 2 });
    expect(await world.rows()).toMatchObject([
      { id: expect.stringMatching(/^[\da-f]{32}$/), timezone: "UTC", paused: 0 },
    ]);
    expect(await world.tick()).toMatchObject({ delivered: 1 });
  });
});
