import { expect, test } from "vitest";
import { init, WORKER } from "./plan.ts";

const PUBLIC = "global_fetch_strictly_public";
const CODES = "enhanced_error_serialization";
const LEGACY = "legacy_error_serialization";
const send_email = [{ name: "EMAIL" }];
const files = {
  "src/index.ts": `import { cloudflareEmail, createWorker } from "duebell";
    export default createWorker({ email: cloudflareEmail((env) => env.EMAIL) });`,
};

test.each([
  [{ compatibility_date: "2026-04-20" }, [PUBLIC, CODES]],
  [{ compatibility_date: "2026-04-21" }, [PUBLIC]],
  [{ compatibility_flags: ["nodejs_compat"] }, ["nodejs_compat", PUBLIC, CODES]],
  [{ compatibility_flags: [CODES] }, [CODES, PUBLIC]],
  [{ route: "example.com/*" }, [CODES]],
])("with cloudflareEmail and %j the flags become %j", async (config, flags) => {
  expect((await init({ ...WORKER, ...config }, { files })).config.compatibility_flags).toEqual(flags);
});

test("an app that has the e-mail binding gets the flag too, and is told why", async () => {
  const text = 'main = "src/index.ts"\ncompatibility_date = "2026-01-01"\n[[send_email]]\nname = "EMAIL"\n';
  const { config, notes } = await init(text, { configFile: "wrangler.toml" });
  expect([config.compatibility_flags, notes]).toEqual([[PUBLIC, CODES], expect.stringContaining(`flag ${CODES}`)]);
});

test("the opposite flag stays, and the user is asked to remove it", async () => {
  const { config, notes } = await init({ ...WORKER, compatibility_flags: [LEGACY] }, { files });
  expect(config.compatibility_flags).toEqual([LEGACY, PUBLIC]);
  expect(notes).toContain(`Remove the flag ${LEGACY}`);
});

test.each([
  ["2026-01-01", {}, undefined],
  ["2026-01-01", { compatibility_flags: [] }, [PUBLIC, CODES]],
  ["2026-01-01", { compatibility_date: "2026-05-01" }, [PUBLIC]],
  ["2026-05-01", { compatibility_date: "2026-01-01" }, [PUBLIC, CODES]],
])("below a top level of %s, an environment with %j gets %j", async (compatibility_date, staging, flags) => {
  const { config } = await init({ ...WORKER, compatibility_date, send_email, env: { staging } });
  expect(config.env.staging.compatibility_flags).toEqual(flags);
});
