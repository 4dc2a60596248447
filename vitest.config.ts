import { readdirSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

const { paths } = JSON.parse(readFileSync("tsconfig.json", "utf8")).compilerOptions;
const ENTRY_POINTS = Object.entries<[string]>(paths).map(([name, [path]]) => ({
  find: new RegExp(`^${name}$`),
  replacement: resolve(path),
}));

const MIGRATION_FILES = readdirSync("migrations").filter((file) => file.endsWith(".sql"));

/** The proofs are short files that run long. Started last, one of them would leave the other core idle. */
class ProofsFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.includes("/test/proof/") ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  plugins: [
    cloudflareTest({
      miniflare: {
        compatibilityDate: "2026-04-26",
        // A test queue changes how its database tells the time, so the engine's own tests have another.
        d1Databases: [
          "NOTIFICATIONS_DB",
          "ENGINE_DB",
          "FORMAT_1_DB",
          "FORMAT_2_DB",
          "FORMAT_3_DB",
          "MIGRATED_DB",
          "APP_DB",
        ],
        // Bindings of other kinds, for hooks to use.
        kvNamespaces: ["STORE"],
        secretsStoreSecrets: {
          STORED_SECRET: { store_id: "test", secret_name: "stored" },
          MISSING_SECRET: { store_id: "test", secret_name: "missing" },
        },
        serviceBindings: { SERVICE: "helper" },
        durableObjects: { COUNTERS: { className: "Counter", scriptName: "helper" } },
        workers: [
          {
            name: "helper",
            compatibilityDate: "2026-04-26",
            modules: true,
            scriptPath: "test/support/helper-worker.js",
            durableObjects: { COUNTERS: "Counter" },
          },
        ],
        bindings: {
          WRANGLER_TOML: readFileSync("wrangler.toml", "utf8"),
          MIGRATIONS: await readD1Migrations("migrations"),
          MIGRATION_TEXT: MIGRATION_FILES.map((file) => readFileSync(`migrations/${file}`, "utf8")).join(""),
          AS_GUEST: process.env.AS_GUEST ?? "",
          SIMULATION_RUNS: process.env.SIMULATION_RUNS ?? "",
          SIMULATION_SEED: process.env.SIMULATION_SEED ?? "",
        },
      },
    }),
  ],
  // The examples import the package by its name, as their readers will.
  resolve: { alias: ENTRY_POINTS },
  test: {
    include: ["{test,examples}/**/*.test.ts"],
    testTimeout: 60_000,
    // Files share a runtime, since loading the source into a new one takes longer than most files' tests do.
    isolate: false,
    maxWorkers: 2,
    sequence: { sequencer: ProofsFirst },
  },
});
