// Builds dist/, which only the installed package uses: tests and wrangler run the source.

import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" });
await build({
  entryPoints: ["cli/main.ts"],
  outfile: "dist/cli.js",
  bundle: true,
  packages: "external",
  platform: "node",
  target: "node20",
  format: "esm",
});
