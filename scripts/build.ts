// Builds dist/, which only the installed package uses: tests and wrangler run the source.

import { execFileSync } from "node:child_process";
import { cpSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { build } from "esbuild";

rmSync("dist", { recursive: true, force: true });
execFileSync(process.execPath, ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json"], { stdio: "inherit" });
await build({
  entryPoints: { cli: "cli/main.ts", vite: "cli/vite.ts" },
  outdir: "dist",
  bundle: true,
  packages: "external",
  platform: "node",
  target: "node20",
  format: "esm",
  // The commands are made from the list of operations, which can reach the two libraries that are bundled below.
  plugins: [
    {
      name: "libraries",
      setup: ({ onResolve }) =>
        onResolve({ filter: /\/libraries\.ts$/ }, () => ({ path: "./src/schedule/libraries.js", external: true })),
    },
  ],
});

// Of the tools' own output, only the plugin's types are wanted.
renameSync("dist/cli/vite.d.ts", "dist/vite.d.ts");
rmSync("dist/cli", { recursive: true });
// wrangler and Vite compile this with the user's Worker.
cpSync("cli/dev/worker", "dist/worker", { recursive: true });

await build({
  entryPoints: ["src/testing/migrations.ts"],
  outfile: "dist/src/testing/migrations.js",
  allowOverwrite: true,
  bundle: true,
  format: "esm",
  loader: { ".sql": "text" },
});

// esbuild wraps a module that is `require`d in a function, so it runs only when it is first asked for.
const { metafile } = await build({
  stdin: {
    contents: `export const loadCroner = () => require("croner");
      export const loadRRuleTemporal = () => require("rrule-temporal");`,
    resolveDir: ".",
  },
  outfile: "dist/src/schedule/libraries.js",
  bundle: true,
  format: "esm",
  conditions: ["workerd", "worker", "import"],
  metafile: true,
});

// That file holds other people's code, so their licences go with it.
const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const licences = [...bundled].map((folder) => {
  const file = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
  return `${basename(folder)}\n\n${readFileSync(join(folder, String(file)), "utf8")}`;
});
writeFileSync("dist/LICENSES.txt", licences.join("\n\n"));
