// Adds duebell/vite to an app that is built on Vite, so that its usual dev command has ticks and the inbox.

import type { App } from "./app.ts";
import type { Plan } from "./choices.ts";
import { addAstroPlugin, addVitePlugin } from "./source-files.ts";

/** `adapter` is the package through which the tool runs the app's Worker. */
const TOOLS = [
  {
    file: /^astro\.config\.[cm]?[jt]s$/,
    adapter: "@astrojs/cloudflare",
    list: "vite.plugins",
    add: addAstroPlugin,
    command: "npx astro dev",
  },
  {
    file: /^vite\.config\.[cm]?[jt]s$/,
    adapter: "@cloudflare/vite-plugin",
    list: "the plugins",
    add: addVitePlugin,
    command: "npx vite dev",
  },
];

/** The plugin can start a Worker of duebell's own from any Vite server, but the app's Worker must run in that server. */
export function withVitePlugin({ files }: App, plan: Plan, isOwnWorker: boolean): Plan {
  const [found] = TOOLS.flatMap((tool) =>
    [...files]
      .filter(([path, text]) => tool.file.test(path) && (isOwnWorker || text.includes(tool.adapter)))
      .map(([path, text]) => ({ ...tool, path, text })),
  );
  if (!found) return plan;
  const { path, text, list, add, command } = found;
  const server = text.includes("@react-router/dev") ? "npx react-router dev" : command;
  const devCommand = plan.devEnvironment ? `CLOUDFLARE_ENV=${plan.devEnvironment} ${server}` : server;
  if (text.includes("duebell/vite")) return { ...plan, devCommand };
  const edited = add(path, text);
  if (edited) return { ...plan, files: new Map([...plan.files, [path, edited]]), devCommand };
  const line = 'import { duebell } from "duebell/vite"';
  const note = `For ticks and the inbox under your dev server, add duebell() to ${list} in ${path}, with ${line}. If you give Cloudflare's plugin or adapter a configPath or a folder for its local state, give duebell() the same as configPath or persistTo.`;
  return { ...plan, notes: [...plan.notes, note], devCommand };
}
