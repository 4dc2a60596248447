import { EXIT, Failure } from "../exit.ts";

export const OLDEST_WRANGLER = "4.86.0";

/** @throws if duebell cannot run on this version of wrangler. */
export function checkWranglerVersion(version: string): void {
  if (version.localeCompare(OLDEST_WRANGLER, "en", { numeric: true }) >= 0) return;
  const problem = `duebell needs wrangler ${OLDEST_WRANGLER} or later, and this project has ${version}`;
  throw new Failure(EXIT.failed, `${problem}; run npm install --save-dev wrangler@4`);
}
