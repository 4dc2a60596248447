import { Hono } from "hono";
import { etag } from "hono/etag";
import { PARTS } from "./styles/parts.ts";
import { THEME } from "./styles/theme.ts";

const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="#fff">
<rect width="32" height="32" rx="8" fill="#4f52dd"/>
<path d="M16 7a6.5 6.5 0 0 0-6.5 6.5V17l-1.8 3a1 1 0 0 0 .9 1.5h14.8a1 1 0 0 0 .9-1.5l-1.8-3v-3.5A6.5 6.5 0 0 0 16 7z"/>
<path d="M13.2 23a2.8 2.8 0 0 0 5.6 0z"/>
</svg>`;

/** Strings, not files, so that whoever bundles the Worker needs no rule for them. */
export function assetRoutes() {
  const headers = (type: string) => ({ "content-type": `${type}; charset=utf-8`, "cache-control": "max-age=300" });
  return new Hono()
    .get("/style.css", etag(), (c) => c.body(THEME + PARTS, 200, headers("text/css")))
    .get("/icon.svg", etag(), (c) => c.body(ICON, 200, headers("image/svg+xml")));
}
