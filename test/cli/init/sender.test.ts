import { describe, expect, test } from "vitest";
import { DB, init, WORKER } from "./plan.ts";

const withDatabase = (database_id) => ({ d1_databases: [{ ...DB, database_id }] });
const appWith = (...names) => ({
  ...WORKER,
  ...withDatabase("top"),
  env: Object.fromEntries(names.map((name) => [name, withDatabase(name)])),
});

/** The ids of the databases from which rows are sent. */
function sentFrom({ own, config }) {
  const worker = own ?? config;
  return [worker, ...Object.values(worker.env ?? {})]
    .filter(({ vars }) => vars.SCHEDULER_ENABLED === "true")
    .map(({ d1_databases }) => d1_databases.at(-1).database_id);
}

describe.each([{ share: "DB" }, { share: "DB", "own-worker": true }])("with %j", (flags) => {
  test.each(["live", "production", "prod", "eu"])("--yes does not guess between the top level and %s", async (name) => {
    await expect(init(appWith(name), { flags })).rejects.toThrow(`--env="" for the top level, or --env ${name}`);
  });

  test.each([
    ["live", "the environment live", "live"],
    ["production", "the top level", "top"],
  ])("beside %s, the answer %j is followed", async (name, answer, database) => {
    const result = await init(appWith("staging", name), { flags, answer });
    expect(sentFrom(result)).toEqual([database]);
    expect(result.notes).toContain(`Only ${answer} sends.`);
  });

  test('--env="" is the top level, and cannot move the sending there later', async () => {
    const onTop = { ...flags, env: "" };
    expect(sentFrom(await init(appWith("production"), { flags: onTop }))).toEqual(["top"]);
    const { config, written } = await init(appWith("production"), { flags: { ...flags, env: "production" } });
    await expect(init(config, { files: written, flags: onTop })).rejects.toThrow("to the top level by hand");
  });

  test("nothing is asked if only one can be production", async () => {
    expect(sentFrom(await init(appWith("dev", "staging"), { flags }))).toEqual(["top"]);
    expect(sentFrom(await init({ ...appWith("staging", "live"), d1_databases: [] }, { flags }))).toEqual(["live"]);
  });

  test("the top level does not send just because production lacks the binding", async () => {
    const app = { ...appWith(), env: { live: {} } };
    await expect(init(app, { flags })).rejects.toThrow("--env live");
    await expect(init(app, { flags, answer: "the environment live" })).rejects.toThrow("live has no binding DB");
  });
});

test.each([
  [["preview", "production"], "production"],
  [["preview"], "top"],
])("Pages with the environments %j sends from %s", async (names, database) => {
  const app = { ...appWith(...names), main: undefined, pages_build_output_dir: "dist" };
  expect(sentFrom(await init(app))).toEqual([database]);
});
