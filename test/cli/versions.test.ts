import { expect, test } from "vitest";
import { checkWranglerVersion, OLDEST_WRANGLER } from "../../cli/dev/wrangler-version.ts";
import { peerDependencies, version } from "../../package.json";
import { cli } from "../operations/callers.ts";
import { createWorld } from "../support/world.ts";

test("--version and doctor show the package's version", async () => {
  const world = await createWorld();
  expect(await cli(world, [], { version: true })).toMatchObject({ code: 0, out: version });
  expect((await cli(world, ["doctor"])).out).toContain(`runs duebell ${version}`);
});

test("a wrangler that is too old is refused, by name", () => {
  expect(peerDependencies.wrangler).toBe(`>=${OLDEST_WRANGLER}`);
  for (const old of ["3.114.0", "4.9.1", "4.85.9"])
    expect(() => checkWranglerVersion(old)).toThrow(`wrangler 4.86.0 or later, and this project has ${old}`);
  for (const recent of ["4.86.0", "4.173.1", "5.0.0"]) checkWranglerVersion(recent);
});
