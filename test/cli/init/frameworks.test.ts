import { describe, expect, test } from "vitest";
import { DB, init, WORKER } from "./plan.ts";

const APP = { ...WORKER, d1_databases: [DB] };
const GENERATED = { ...APP, main: ".svelte-kit/cloudflare/_worker.js" };
const share = { share: "DB" };
const astro = (more) =>
  `import cloudflare from "@astrojs/cloudflare";\nexport default defineConfig({ adapter: cloudflare()${more} });`;

describe("the Vite plugin", () => {
  test.each([
    ["", "{ vite: { plugins: [duebell()] }, adapter"],
    [", vite: { base: 1 }", "vite: { plugins: [duebell()], base: 1 }"],
    [", vite: { plugins: [tailwind()] }", "plugins: [duebell(), tailwind()]"],
  ])("goes in Astro's configuration, with %j", async (more, expected) => {
    for (const config of [APP, GENERATED]) {
      const { written, devCommand } = await init(config, { files: { "astro.config.mjs": astro(more) } });
      expect([written["astro.config.mjs"], devCommand]).toEqual([expect.stringContaining(expected), "npx astro dev"]);
    }
  });

  test.each([", vite", ", ...shared", ", vite: { plugins: list() }"])("is left to the user with %j", async (more) => {
    const { written, notes } = await init(APP, { files: { "astro.config.mjs": astro(more) } });
    expect([written["astro.config.mjs"], notes]).toEqual([undefined, expect.stringContaining("to vite.plugins")]);
  });

  test("goes in any Vite app that gets a Worker of its own, also on a later run", async () => {
    const files = { "vite.config.ts": "export default defineConfig({\n\tplugins: [\n\t\tsveltekit()\n\t]\n});" };
    const earlier = (await init(GENERATED)).written;
    for (const more of [{}, earlier]) {
      const { written, devCommand } = await init(GENERATED, { files: { ...files, ...more } });
      expect(written["vite.config.ts"]).toContain("[\n\t\tduebell(),\n\t\tsveltekit()");
      expect(devCommand).toBe("npx vite dev");
    }
    expect((await init(APP, { files })).written["vite.config.ts"]).toBeUndefined();
  });

  const vite = { "vite.config.ts": "export default defineConfig({ plugins: [sveltekit()] });" };

  test("goes in the configuration, and not in a file that was made from it", async () => {
    const made = {
      "vite.config.d.ts": "export default config;",
      "vite.config.ts.timestamp-1.mjs": "export default {};",
    };
    const { written } = await init(GENERATED, { files: { ...made, ...vite } });
    expect(Object.keys(written).filter((path) => path.startsWith("vite"))).toEqual(["vite.config.ts"]);
  });

  test("is started in the environment that has the database", async () => {
    const config = { ...GENERATED, d1_databases: [], env: { live: { d1_databases: [DB] } } };
    expect((await init(config, { files: vite })).devCommand).toBe("CLOUDFLARE_ENV=live npx vite dev");
  });

  test("is left to the user, who is told of persistTo, if the local database is elsewhere", async () => {
    const files = { "vite.config.ts": 'export default { plugins: [cloudflare({ persistState: { path: "x" } })] };' };
    const { written, notes } = await init(GENERATED, { files });
    expect([written["vite.config.ts"], notes]).toEqual([undefined, expect.stringContaining("persistTo")]);
  });
});

test("an entry file that imports the build's output is left as it is", async () => {
  const files = { "src/index.ts": 'import app from "../.open-next/worker.js";\nexport default { fetch: app.fetch };' };
  const { own, written, notes } = await init(APP, { files });
  expect([own.name, written["src/index.ts"]]).toEqual(["shop-duebell", undefined]);
  expect(notes).toContain("imports ../.open-next/worker.js");
});

describe("the notes say how to create and migrate the deployed database", () => {
  const migrate = "npx wrangler d1 migrations apply NOTIFICATIONS_DB --remote";

  test("a new one, which stays in the app's jurisdiction", async () => {
    const { notes, config } = await init({ ...WORKER, d1_databases: [{ ...DB, jurisdiction: "eu" }] });
    expect(notes).toContain("npx wrangler d1 create shop-notifications --jurisdiction eu");
    expect([notes, config.d1_databases[1].jurisdiction]).toEqual([expect.stringContaining(migrate), "eu"]);
  });

  test("a shared one, from a Worker of its own", async () => {
    const { notes } = await init({ ...GENERATED, env: { staging: {} } });
    const flags = '--config duebell-worker/wrangler.jsonc --env=""';
    expect(notes).toContain(`${migrate} ${flags}\nThen deploy duebell's Worker: npx wrangler deploy ${flags}`);
    expect(notes).not.toContain("d1 create");
  });
});

test("a shared database keeps its jurisdiction", async () => {
  const d1_databases = [{ ...DB, jurisdiction: "eu" }];
  expect((await init({ ...APP, d1_databases }, { flags: share })).config.d1_databases[1].jurisdiction).toBe("eu");
  expect((await init({ ...GENERATED, d1_databases })).own.d1_databases[0].jurisdiction).toBe("eu");
});

describe("a later run needs no --share", () => {
  const other = { d1_databases: [{ ...DB, database_id: "2" }] };
  const both = [{ binding: "DB" }, { binding: "NOTIFICATIONS_DB", database_id: "2" }];
  async function later(added) {
    const { config, written } = await init(APP, { flags: share });
    return init({ ...config, ...added }, { files: { "src/index.ts": written["src/index.ts"] } });
  }

  test("to share the database of a new previews block or environment", async () => {
    expect((await later({ previews: other })).config.previews.d1_databases).toMatchObject(both);
    expect((await later({ env: { staging: other } })).config.env.staging.d1_databases).toMatchObject(both);
  });

  test("and leaves the app's migrations alone if the new environment's database has no id", async () => {
    const { written } = await later({ env: { staging: { d1_databases: [{ binding: "DB" }] } } });
    expect(Object.keys(written)).toEqual(["wrangler.jsonc"]);
  });
});

describe.each(["wrangler.jsonc", "wrangler.toml"])("a previews block in %s", (configFile) => {
  const withPreviews = (previews) => init({ ...APP, previews }, { flags: share, configFile });

  test("gets the binding to its own database, and does not send", async () => {
    const { config, notes } = await withPreviews({ d1_databases: [{ ...DB, database_id: "2" }] });
    expect(config.previews).toMatchObject({
      vars: { SCHEDULER_ENABLED: "false" },
      d1_databases: [{ binding: "DB" }, { binding: "NOTIFICATIONS_DB", database_id: "2" }],
    });
    expect(notes).toContain('needs duebell\'s migrations too. See "Previews"');
  });

  test("is never given production's database, and is warned of if it has that", async () => {
    const { config, notes } = await withPreviews({ vars: { A: "1" } });
    expect([config.previews.d1_databases, notes]).toEqual([undefined, expect.stringContaining("cannot schedule")]);
    expect((await withPreviews({ d1_databases: [DB] })).notes).toContain("production will send");
  });
});
