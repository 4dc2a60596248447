import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const NO_BACKGROUND_NETWORKING = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launchChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const executablePath = process.env.CHROMIUM_PATH || onPath.find((path) => existsSync(path));
  if (!executablePath) throw new Error("No Chromium was found on PATH. Install it, or set CHROMIUM_PATH.");
  return chromium.launch({ executablePath, args: NO_BACKGROUND_NETWORKING });
}
