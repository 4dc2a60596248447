// How each framework's project is made and run. Each gets a route, POST /comments, that calls `saveComment`.

import { type Files, generate, writeFiles } from "./tools.ts";

export interface Framework {
  /** Runs the generator, or without `mayDownload` writes the least that its template has. */
  create(project: string, mayDownload: boolean): Promise<unknown>;
  /** These are installed at their newest, since a generator's own choice may be older. */
  packages: string[];
  /** A command that adapts the project to Cloudflare. */
  adapt?: string;
  /** For a project whose generator leaves no wrangler.jsonc, or to add to the one that it does leave. */
  wrangler?: object;
  files: Files;
  hasOwnWorker: boolean;
  /** The command that `init` must name. If that is duebell's own, `server` runs beside it. */
  dev: string;
  server?: string;
  build: string;
}

const COMPATIBLE = { compatibility_date: "2026-04-26", compatibility_flags: ["nodejs_compat"] };
const MANIFEST = JSON.stringify({ name: "blog", private: true, type: "module" });

function route(toRoot: string, handler: string): string {
  return `import { env } from "cloudflare:workers";
import { saveComment } from "${toRoot}/comments";

export const ${handler} = () => saveComment(env.DB);
`;
}

const sveltekit: Framework = {
  create: (project) =>
    generate(
      project,
      "sv",
      ["create"],
      "--template minimal --types ts --no-install --add sveltekit-adapter=adapter:cloudflare+cfTarget:workers",
    ),
  packages: ["@sveltejs/kit", "@sveltejs/adapter-cloudflare"],
  files: {
    "src/routes/comments/+server.ts": route("../../..", "POST"),
    // The generator may write these two for SvelteKit 2, in a form that SvelteKit 3 cannot build.
    "tsconfig.json": JSON.stringify({ extends: "$app/tsconfig", include: ["src", "*"] }),
    "src/routes/+layout.svelte": "<script>let { children } = $props();</script>\n\n{@render children()}\n",
  },
  hasOwnWorker: true,
  dev: "vite dev",
  build: "vite build",
};

const astro: Framework = {
  create: (project, mayDownload) =>
    mayDownload
      ? generate(project, "create-astro", [], "--template minimal --no-install --no-git --yes")
      : writeFiles(project, { "package.json": MANIFEST }),
  packages: ["astro"],
  adapt: "astro add cloudflare --yes",
  wrangler: { ...COMPATIBLE, main: "@astrojs/cloudflare/entrypoints/server" },
  files: { "src/pages/comments.ts": `${route("../..", "POST")}export const prerender = false;\n` },
  hasOwnWorker: true,
  dev: "astro dev",
  build: "astro build",
};

const astroWithEntry: Framework = {
  ...astro,
  wrangler: { ...COMPATIBLE, main: "src/worker.ts" },
  files: {
    ...astro.files,
    "src/worker.ts": 'import { handle } from "@astrojs/cloudflare/handler";\n\nexport default { fetch: handle };\n',
  },
  hasOwnWorker: false,
};

const REACT_ROUTER_STARTER: Files = {
  "package.json": MANIFEST,
  "app/root.tsx": 'export { Outlet as default } from "react-router";\n',
  "app/entry.server.tsx": 'export default () => new Response("Hello");\n',
};

/** Its files are those with which Cloudflare adapts React Router's default template. */
const reactRouter: Framework = {
  create: (project, mayDownload) =>
    mayDownload
      ? generate(project, "create-react-router", [], "--no-install --no-git-init --yes")
      : writeFiles(project, REACT_ROUTER_STARTER),
  packages: ["react-router", "@react-router/dev", "react", "react-dom", "vite", "@cloudflare/vite-plugin"],
  wrangler: { ...COMPATIBLE, main: "workers/app.ts" },
  files: {
    "vite.config.ts": `import { cloudflare } from "@cloudflare/vite-plugin";
import { reactRouter } from "@react-router/dev/vite";
import { defineConfig } from "vite";

export default defineConfig({ plugins: [cloudflare({ viteEnvironment: { name: "ssr" } }), reactRouter()] });
`,
    "workers/app.ts": `import { createRequestHandler } from "react-router";

const handle = createRequestHandler(() => import("virtual:react-router/server-build"), import.meta.env.MODE);

export default { fetch: (request: Request) => handle(request) };
`,
    "app/routes.ts": 'export default [{ path: "comments", file: "routes/comments.ts" }];\n',
    "app/routes/comments.ts": route("../..", "action"),
  },
  hasOwnWorker: false,
  dev: "react-router dev",
  build: "react-router build",
};

/** OpenNext is set up by hand, since its `migrate` command can log in to Cloudflare and create a bucket. */
const next: Framework = {
  create: (project) =>
    generate(
      project,
      "create-next-app",
      [],
      "--yes --ts --app --empty --no-tailwind --no-eslint --skip-install --disable-git",
    ),
  packages: ["next", "@opennextjs/cloudflare"],
  wrangler: { ...COMPATIBLE, main: "worker.js", assets: { directory: ".open-next/assets", binding: "ASSETS" } },
  files: {
    "worker.js": 'import app from "./.open-next/worker.js";\n\nexport default { fetch: app.fetch };\n',
    "open-next.config.ts":
      'import { defineCloudflareConfig } from "@opennextjs/cloudflare";\n\nexport default defineCloudflareConfig();\n',
    "next.config.ts": `import { initOpenNextCloudflareForDev } from "@opennextjs/cloudflare";

initOpenNextCloudflareForDev();

export default {};
`,
    "app/comments/route.ts": `import { getCloudflareContext } from "@opennextjs/cloudflare";
import { saveComment } from "../../comments";

export const POST = () => saveComment(getCloudflareContext().env.DB);
`,
  },
  hasOwnWorker: true,
  dev: "duebell dev",
  server: "next dev",
  build: "opennextjs-cloudflare build",
};

export const FRAMEWORKS = { sveltekit, astro, "astro-with-entry": astroWithEntry, "react-router": reactRouter, next };
