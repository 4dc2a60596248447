// Saves each page in light, in dark and at a phone's size: tsx test/browser/screenshots.ts <folder>

import { join } from "node:path";
import { launchChromium } from "./chromium.ts";
import { deploy } from "./deployment.ts";
import { fillWithSamples } from "./sample-data.ts";

const [folder] = process.argv.slice(2);
if (!folder) throw new Error("Name the folder to save the screenshots in.");

const LOOKS = {
  light: { viewport: { width: 1200, height: 800 } },
  dark: { viewport: { width: 1200, height: 800 }, colorScheme: "dark" },
  phone: { viewport: { width: 375, height: 740 }, isMobile: true },
};
const PAGES = {
  overview: "",
  "dead-letters": "/dead-letters",
  replay: "/dead-letters/replay?reason=permanent&error_code=http_410",
  notifications: "/search",
  search: "/search?q=u_17",
  timeline: "/notification?id=booking-42",
  held: "/notification?id=invoice-1047",
  delivered: "/notification?id=booking-41",
  address: "/search?q=ada@example.com",
  tenant: "/search?q=acme",
  series: "/notification?id=standup",
  move: "/notification/move?id=standup&occurrence=2090-01-02T09:30",
  dead: "/notification?id=export-1040",
  edit: "/notification/edit?id=booking-42",
  cancel: "/notification/cancel?id=standup",
  resend: "/notification/resend?id=booking-41",
  suppressions: "/suppressions",
};

const browser = await launchChromium();
const deployment = await deploy({ settings: { KEEP_SENT_DAYS: "7" } });
try {
  await fillWithSamples(deployment);
  for (const [look, options] of Object.entries(LOOKS)) {
    const page = await browser.newPage(options);
    const save = (name) => page.screenshot({ path: join(folder, `${name}-${look}.png`), fullPage: true });
    await page.goto(`${deployment.origin}/console`);
    await save("sign-in");
    await page.getByLabel("API token").fill(deployment.token);
    await page.getByRole("button", { name: "Sign in" }).click();
    await page.waitForURL("**/console");
    for (const [name, path] of Object.entries(PAGES)) {
      await page.goto(`${deployment.origin}/console${path}`);
      await save(name);
    }
  }
} finally {
  await Promise.all([browser.close(), deployment.stop()]);
}
