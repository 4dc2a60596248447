import { readFileSync } from "node:fs";
import { cloudflareTest, readD1Migrations } from "@cloudflare/vitest-pool-workers";
import { defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [
    cloudflareTest({
      miniflare: {
        compatibilityDate: "2026-04-26",
        d1Databases: ["NOTIFICATIONS_DB"],
        bindings: {
          WRANGLER_TOML: readFileSync("wrangler.toml", "utf8"),
          MIGRATIONS: await readD1Migrations("migrations"),
          SIMULATION_RUNS: process.env.SIMULATION_RUNS ?? "",
          SIMULATION_SEED: process.env.SIMULATION_SEED ?? "",
        },
      },
    }),
  ],
  test: { include: ["test/**/*.test.ts"], exclude: ["test/browser/**"], testTimeout: 60_000 },
});
