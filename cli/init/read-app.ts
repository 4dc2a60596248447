// Finds the app in this folder, and reads its files.

import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, posix, relative, resolve, sep } from "node:path";
import { EXIT, Failure } from "../exit.ts";
import { configIn, findConfig, usesTypedConfig } from "../find-config.ts";
import type { Flags } from "../flags.ts";
import type { Files } from "../migrations/plan.ts";
import { environmentsOf, type WranglerConfig } from "../wrangler-config.ts";
import { type App, mainOf, TYPED_CONFIG } from "./app.ts";
import { COMPATIBILITY_DATE } from "./choices.ts";
import { formatOf, readConfig } from "./config-file.ts";
import { findSyntaxError, readD1Bindings } from "./source-files.ts";

const NOT_SOURCE = /^(\..*|node_modules|python_modules|venv|dist|build|out|target|coverage|_worker\.js)$/;
const SOURCE = /\.([cm]?[jt]sx?|sql|prisma|py|rs|svelte|vue|astro)$|^(_journal\.json|wrangler\.\w+)$/;
const MOST = { files: 20_000, bytes: 1_000_000 };

const NEW_MAIN = "src/index.ts";
const NEW_APP = `export default {\n  fetch: () => new Response("Hello"),\n};\n`;

/** In a folder with no configuration, the app has the files that a new one starts with. */
export function readApp(flags: Flags): { folder: string; app: App } {
  if (!flags.config && usesTypedConfig(".")) return { folder: ".", app: readTypedConfig() };
  const found = findConfig(flags.config);
  if (!found) return { folder: ".", app: newApp() };

  const [folder, configFile] = [dirname(found), basename(found)];
  const files = readFiles(folder).set(configFile, readText(found));
  const config = readConfig(found, files.get(configFile) as string);
  for (const path of foldersElsewhere(config, files)) readFiles(folder, path, files);
  return { folder, app: { config, configFile, files } };
}

/** In a workspace, the entry file, the migrations and drizzle's schema may be outside the app's folder. */
function foldersElsewhere(config: WranglerConfig, files: Files): string[] {
  const databases = environmentsOf(config).flatMap(({ own }) => own.d1_databases ?? []);
  const drizzle = [...files].flatMap(([path, text]) =>
    path.startsWith("drizzle.config.") ? (text.match(/\.\.\/[^"'`*]+/g) ?? []) : [],
  );
  return [mainOf(config), ...databases.map(({ migrations_dir = "" }) => migrations_dir), ...drizzle]
    .filter((path) => path.startsWith("../") && !path.includes("node_modules"))
    .map((path) => (posix.extname(path) ? posix.dirname(path) : path.replace(/\/$/, "")));
}

/** Without its byte order mark, if it has one. */
export function readText(file: string): string {
  return new TextDecoder().decode(readFileSync(file));
}

function readFiles(root: string, folder = "", files: Files = new Map()): Files {
  const entries = existsSync(join(root, folder)) ? readdirSync(join(root, folder), { withFileTypes: true }) : [];
  for (const entry of files.size < MOST.files ? entries : []) {
    const path = posix.join(folder, entry.name);
    const isWanted = path === ".gitignore" || (SOURCE.test(entry.name) && !NOT_SOURCE.test(entry.name));
    if (entry.isDirectory() && !NOT_SOURCE.test(entry.name)) readFiles(root, path, files);
    else if (entry.isFile() && isWanted && statSync(join(root, path)).size < MOST.bytes)
      files.set(path, readText(join(root, path)));
  }
  return files;
}

function readTypedConfig(): App {
  const text = readText(TYPED_CONFIG);
  const syntaxError = findSyntaxError(TYPED_CONFIG, text);
  if (syntaxError)
    throw new Failure(EXIT.failed, `${TYPED_CONFIG} has a syntax error (${syntaxError}), so nothing was changed`);
  const databases = readD1Bindings(text);
  const d1_databases = databases.filter((one) => one !== undefined);
  if (databases.length === 0 || new Set(d1_databases.map(({ binding }) => binding)).size < databases.length)
    throw byHand(
      `to share a database, init needs ${TYPED_CONFIG} to have each D1 binding once, with its id written out`,
    );
  return { config: { name: nameOfFolder(), d1_databases }, configFile: TYPED_CONFIG, files: readFiles(".") };
}

function newApp(): App {
  // A folder with no package.json of its own is part of the project above it, if there is one.
  const project = foldersUpFrom(".").find((folder) => existsSync(join(folder, "package.json")) || configIn(folder));
  if (project && project !== resolve() && configIn(project))
    throw new Failure(EXIT.usage, `this folder is part of the project in ${project}; run init there`);
  const files = readFiles(".");
  const other = [...files.keys()].find((path) =>
    /(^|\/)(wrangler\.(toml|jsonc?)|(alchemy\.run|sst\.config|nuxt\.config|cloudflare\.config)\.[jt]s)$/.test(path),
  );
  if (other?.includes("wrangler"))
    throw new Failure(EXIT.usage, `this folder has no configuration; give one, as in --config ${other}`);
  if (other) throw byHand(`${other} configures this app, so init cannot tell which database to share`);

  const config: WranglerConfig = { name: nameOfFolder(), main: NEW_MAIN, compatibility_date: COMPATIBILITY_DATE };
  const configFile = "wrangler.jsonc";
  files.set(configFile, formatOf(configFile).print({ ...config, observability: { enabled: true } }));
  if (!files.has(NEW_MAIN)) files.set(NEW_MAIN, NEW_APP);
  return { config, configFile, files };
}

function byHand(problem: string): Failure {
  const guide = "node_modules/duebell/docs/guides/add-to-your-app.md";
  return new Failure(EXIT.failed, `${problem}. Nothing was changed. See "By hand" in ${guide}`);
}

function nameOfFolder(): string {
  const words = basename(resolve())
    .toLowerCase()
    .match(/[a-z\d]+/g);
  return words?.join("-") ?? "worker";
}

function foldersUpFrom(start: string): string[] {
  const folder = resolve(start);
  return folder === dirname(folder) ? [folder] : [folder, ...foldersUpFrom(dirname(folder))];
}

/** In a workspace, the package may be installed in a folder above. Links are not followed, since their targets change. */
export function findPackageMigrations(start: string): string {
  const inPackage = "node_modules/duebell/migrations";
  const folder = foldersUpFrom(start).find((one) => existsSync(join(one, inPackage)));
  return folder ? relative(start, join(folder, inPackage)).split(sep).join("/") : inPackage;
}
