// Fails if the drizzle schema has changed without a migration. It asks drizzle-kit for one, in a copy of the folder.

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";

// drizzle-kit takes only a relative path.
const COPY = ".wrangler/migration-check";

rmSync(COPY, { recursive: true, force: true });
cpSync("migrations", COPY, { recursive: true });
const generate = ["drizzle-kit", "generate", "--dialect", "sqlite", "--schema", "./drizzle/schema.ts", "--out", COPY];
const output = execFileSync("npx", generate, {
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
  timeout: 120_000,
});
const known = readdirSync("migrations");
const missing = readdirSync(COPY).filter((file) => !known.includes(file));
for (const file of missing) console.error(readFileSync(`${COPY}/${file}`, "utf8"));
rmSync(COPY, { recursive: true });

// It exits with 0 even when it fails, or stops to ask about a rename.
if (missing.length > 0 || !output.includes("No schema changes")) {
  console.error(
    missing.length > 0 ? "" : output,
    "The migrations have drifted from drizzle/. Run: npx drizzle-kit generate",
  );
  process.exit(1);
}
console.log("The migrations match the drizzle schema.");
