import { describe, expect, test } from "vitest";
import { readD1Bindings } from "../../../cli/init/source-files.ts";
import { DB, IN_USE, init, WORKER } from "./plan.ts";

const REMOTE = { ...DB, remote: true };
const FOR_REAL = "send them for real";
const NOT_LOCAL = "will not reach the local inbox";

describe.each([{ share: "DB" }, { share: "DB", "own-worker": true }])("with %j", (flags) => {
  test.each([
    [{ d1_databases: [REMOTE] }, [FOR_REAL]],
    [{ d1_databases: [{ binding: "DB", remote: true }] }, [FOR_REAL]],
    [{ d1_databases: [DB], env: { dev: { d1_databases: [REMOTE] } } }, [FOR_REAL]],
    [{ d1_databases: [DB, { ...REMOTE, binding: "LIVE" }] }, [FOR_REAL]],
    [{ d1_databases: [{ ...REMOTE, preview_database_id: "2" }] }, [NOT_LOCAL]],
    [{ d1_databases: [DB], env: { dev: { d1_databases: [{ ...REMOTE, database_id: "2" }] } } }, [NOT_LOCAL]],
    [{ d1_databases: [DB, { binding: "LOGS", database_id: "2", remote: true }] }, []],
    [{ d1_databases: [DB] }, []],
  ])("%j is told %j", async (config, told) => {
    const { notes } = await init({ ...WORKER, ...config }, { flags });
    expect([FOR_REAL, NOT_LOCAL].filter((words) => notes.includes(words))).toEqual(told);
  });
});

test("duebell's own binding may be the remote one", async () => {
  const config = { ...WORKER, d1_databases: [{ ...REMOTE, binding: "NOTIFICATIONS_DB" }] };
  expect((await init(config, { files: IN_USE })).notes).toContain(FOR_REAL);
});

test.each([
  ["remote: true", true],
  ["dev: { remote: true }", true],
  ["remote: false", undefined],
])("cloudflare.config.ts with %j", (option, remote) => {
  expect(readD1Bindings(`export default { DB: bindings.d1({ id: "1", ${option} }) };`)[0].remote).toBe(remote);
});
