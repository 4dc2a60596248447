// Sending a kept copy again, to all its destinations or to one.

import { Hono } from "hono";
import { html } from "hono/html";
import { workerChannels } from "../../api/worker-client.ts";
import { addressOfEntry } from "../../notification/address.ts";
import { cut } from "../../notification/text.ts";
import { type FoundCopy, readCopy } from "../../store/sent.ts";
import { listPausedTenants } from "../../store/tenants.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, integerQuery, operate, Refusal } from "../context.ts";
import { counted, utc } from "../format.ts";
import { asWritten } from "../parts/dead-letter-table.ts";
import { card, facts, postButton } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { timelinePath } from "../paths.ts";
import { textBlock } from "../timeline/cards.ts";
import { CHANGED } from "./current-row.ts";

export function resendRoutes() {
  return new Hono<ConsoleEnv>().get("/", showPreview).post("/", (c) => {
    const { id = "" } = c.req.query();
    const [latestAt, slot] = [integerQuery(c, "version"), integerQuery(c, "only")];
    return actOnce(c, timelinePath(id), async () => {
      const copy = await readChosen(c);
      // It has been sent, or sent again, since the preview.
      if (!copy || copy.latest_at !== latestAt) return CHANGED;
      const destination = slot === undefined ? undefined : (destinationsOf(c, copy)[slot]?.address ?? "");
      const which = { occurrence_at: copy.occurrence_at, destination };
      const row = await operate(c, "resend", [id, which]);
      if (!row) return CHANGED;
      return row.state === "paused"
        ? { tone: "warn", text: "It will be sent again once its tenant is resumed." }
        : { tone: "good", text: "It is being sent again. Reload in a few seconds for the outcome." };
    });
  });
}

function readChosen(c: ConsoleContext): Promise<FoundCopy | undefined> {
  return c.var.db.run(readCopy(c.req.query("id") ?? "", integerQuery(c, "occurrence_at")));
}

function destinationsOf(c: ConsoleContext, { channels }: FoundCopy) {
  const known = workerChannels(c.env, c.var.options);
  return (JSON.parse(channels) as unknown[]).map((entry) => ({
    written: asWritten(entry),
    isFallback: Boolean(Object(entry).fallback),
    address: addressOfEntry(entry, known).address,
  }));
}

async function showPreview(c: ConsoleContext): Promise<Response> {
  const copy = await readChosen(c);
  if (!copy) throw new Refusal(404, "No such copy is kept", "Copies are kept for `KEEP_SENT_DAYS`, if that is set.");
  const { id, occurrence_at, latest_at, title, tenant, sent_at } = copy;
  const [pause] = tenant === null ? [] : await c.var.db.run(listPausedTenants(1, { only: tenant }));
  const when = pause && !pause.resuming ? `once the standing pause of the tenant ${tenant} ends` : "now";
  const path = (only?: number) => actionPath("/notification/resend", { id, occurrence_at, version: latest_at, only });
  const destinations = destinationsOf(c, copy);
  const items = destinations.map(({ written, address, isFallback }, slot) => {
    const label = html`Send only here<span class="unseen">: ${address}</span>`;
    return html`<li><div>${written.type}${isFallback && ", as a fallback"}<small>${[address ?? written.address, ...written.copies].join(" · ")}</small></div>
      <div class="actions">${destinations.length > 1 && address && postButton(path(slot), c.var.formToken, label)}</div></li>`;
  });
  const body = [
    question(c, {
      title: `Send “${cut(title, 120)}” again?`,
      effects: [
        `What was sent at ${utc(sent_at)} goes again ${when}, to ${counted(destinations.filter(({ isFallback }) => !isFallback).length, "destination")}.`,
        "The copy has a new delivery key, so a receiver treats it as a new message. Suppressions and holds apply as usual.",
      ],
      confirm: { label: "Send again", action: path() },
      back: timelinePath(id),
    }),
    card("Destinations", html`<ul class="items">${items}</ul>`),
    card("The copy", facts({ Title: cut(title, 300), Body: textBlock(copy.body), Data: textBlock(copy.data) })),
  ];
  return show(c, { title: "Send again", section: "Notifications", body });
}
