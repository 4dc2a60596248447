import type { Settings } from "./settings.ts";
import { DATABASE } from "./wrangler.ts";

/** Built with SQL's JSON functions, so the command needs no nested quotes and pastes into any shell. */
function insertCommand(inboxUrl: string): string {
  const channels = `json_array(json_object('type', 'webhook', 'url', '${inboxUrl}/webhook'))`;
  const sql = `INSERT INTO notifications (title, channels) VALUES ('Hello', ${channels})`;
  return `npx wrangler d1 execute ${DATABASE} --local --command "${sql}"`;
}

export function printWelcome(inboxUrl: string, workerUrl: string, { apiToken, ownApiToken, real }: Settings): void {
  const lines = [
    "",
    `  Inbox    ${inboxUrl}`,
    `  Console  ${workerUrl}/console`,
    `  Token    ${ownApiToken ? "your API_TOKEN" : apiToken} (signs in to the console; the API's bearer token)`,
    "",
    "Insert a row of your own from another terminal, and the next tick sends it:",
    "",
    `  ${insertCommand(inboxUrl)}`,
    "",
  ];
  if (real.slack) {
    lines.push("Slack is real: the sample rows skip it, but the demo's jobs post to #demo-board and #demo-digest.");
  }
  if (real.email) lines.push("Resend is real: the sample rows skip e-mail.");
  else
    lines.push("In the inbox you can bounce an e-mail or unsubscribe from it. The next tick posts the outcome event.");
  lines.push("A tick runs now, and then on each minute. Two sample rows fail on purpose. Ctrl-C stops everything.", "");
  console.log(lines.join("\n"));
}
