import type { LocalWorker } from "./local-worker.ts";
import type { Settings } from "./settings.ts";

interface Welcome {
  inboxUrl: string;
  origin: string;
  worker: LocalWorker;
  settings: Settings;
  /** For `wrangler d1`. */
  flags: string[];
  notes: string[];
}

/** Built with SQL's JSON functions, so the command needs no nested quotes and pastes into any shell. */
function insertCommand({ inboxUrl, worker, settings, flags }: Welcome): string {
  const destination = settings.real.includes("email")
    ? `'type', 'webhook', 'url', '${inboxUrl}/webhook'`
    : "'type', 'email', 'to', 'you@example.com'";
  const sql = `INSERT INTO ${worker.tablePrefix}notifications (title, channels) VALUES ('Hello', json_array(json_object(${destination})))`;
  return `npx wrangler d1 execute ${worker.binding} ${flags.join(" ")} --command "${sql}"`;
}

export function printWelcome(welcome: Welcome): void {
  const { inboxUrl, origin, worker, settings, notes } = welcome;
  const { apiToken, ownApiToken, real } = settings;
  const lines = [
    "",
    `  Inbox    ${inboxUrl} (webhooks go to ${inboxUrl}/webhook)`,
    `  Worker   ${origin}${worker.basePath}`,
    `  Console  ${origin}${worker.basePath}/console`,
    `  Token    ${ownApiToken ? "your API_TOKEN" : apiToken} (signs in to the console; the API's bearer token)`,
    "",
    "Insert a row from another terminal, and the next tick sends it:",
    "",
    `  ${insertCommand(welcome)}`,
    "",
    real.length > 0
      ? `These channels are REAL: ${real.map(nameChannel).join(", ")}. Every other goes to the inbox.`
      : "Nothing that duebell sends leaves this machine, unless you name its channel with --real.",
    ...(real.includes("email")
      ? []
      : ["In the inbox you can bounce an e-mail or unsubscribe from it. The next tick posts the outcome event."]),
    ...notes,
    "",
  ];
  console.log(lines.join("\n"));
}

/** Only the Worker knows the types of its own channels, so a mistyped name cannot be refused here. */
function nameChannel(type: string): string {
  return ["email", "slack", "webhook"].includes(type) ? type : `your own channel "${type}", if you have one`;
}
