import { Hono } from "hono";
import { html } from "hono/html";
import { knownChannels } from "../../client/check-channels.ts";
import { asStoredAddress, toNewSuppression } from "../../client/suppression.ts";
import type { ChannelOptions } from "../../delivery/channels.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import {
  deleteSuppression,
  listSuppressions,
  type Suppressed,
  type SuppressionRow,
  saveSuppression,
} from "../../store/suppressions.ts";
import { actionPath, actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, formField, Refusal } from "../context.ts";
import { ago, badge, card, emptyState, type Html, heading, nextPage, postButton, table } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo } from "../paths.ts";

const PAGE_SIZE = 50;

export function suppressionRoutes({ channels = [] }: ChannelOptions) {
  const known = knownChannels({ customTypes: channels.map(({ type }) => type) });
  return new Hono<ConsoleEnv>()
    .get("/", (c) => showList(c, [...known.keys()]))
    .post("/", async (c) => {
      const [address, channel, topic, tenant] = await Promise.all(
        ["address", "channel", "topic", "tenant"].map((name) => formField(c, name)),
      );
      try {
        const suppression = toNewSuppression(
          { address, channel: channel || undefined, topic, tenant: tenant?.trim() },
          known,
        );
        return await actOnce(c, pathTo("/suppressions", { q: suppression.address }), async () => {
          await c.var.db.run(saveSuppression(suppression));
          return { tone: "good", text: "Suppressed. It applies from the next attempt on." };
        });
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
        throw new Refusal(
          400,
          "Nothing was suppressed",
          `The ${error.field} ${error.problem}.`,
          pathTo("/suppressions"),
        );
      }
    })
    .get("/lift", (c) => {
      const which = readKey(c);
      const body = html`<section class="verdict info">
        <h1>Send to ${which.address} again?</h1>
        <p>This lifts its suppression for ${which.topic || "everything"}. Sending to somebody who has complained or
          unsubscribed, or to an address that bounces, harms your reputation with mail providers. What was skipped stays unsent.</p>
        <div class="actions">${postButton(actionPath("/suppressions/lift", which), c.var.formToken, "Lift the suppression", "primary")}
          <a class="button" href="${pathTo("/suppressions", { q: which.address })}">Cancel</a></div>
      </section>`;
      return show(c, { title: "Lift a suppression", section: "Suppressions", body });
    })
    .post("/lift", (c) =>
      actOnce(c, pathTo("/suppressions"), async () =>
        (await c.var.db.run(deleteSuppression(readKey(c))))
          ? { tone: "good", text: "Lifted." }
          : { tone: "warn", text: "It had been lifted already." },
      ),
    );
}

function readKey(c: ConsoleContext): Suppressed {
  const { address = "", channel = "", topic = "", tenant = "" } = c.req.query();
  return { address, channel, topic, tenant };
}

async function showList(c: ConsoleContext, types: string[]): Promise<Response> {
  const q = c.req.query("q")?.trim() || undefined;
  const { address, channel, topic, tenant } = readKey(c);
  const rows = await c.var.db.run(
    listSuppressions(
      { address: q && asStoredAddress(q) },
      PAGE_SIZE + 1,
      address ? [address, channel, topic, tenant] : undefined,
    ),
  );
  const shown = rows.slice(0, PAGE_SIZE);
  const last = shown.at(-1);
  const list = last
    ? [
        suppressionTable(shown, Date.now()),
        rows.length > PAGE_SIZE && nextPage(pathTo("/suppressions", { q, ...keyOf(last) })),
      ]
    : emptyState(
        q ? "That address is not suppressed" : "Nobody is suppressed",
        "Bounces, complaints and unsubscribes add to this list.",
      );
  const body = [
    heading("Suppressions", "Recipients who are left out of every attempt, retries and replays included."),
    card(q ? ["Of ", q] : "By address", [
      html`<form class="fields" action="${pathTo("/suppressions")}">
        <label>Find an address <input name="q" value="${q}" autocapitalize="off" spellcheck="false"></label>
        <button class="button">Find</button>
      </form>`,
      list,
    ]),
    card("Suppress a recipient", addForm(types, c.var.formToken)),
  ];
  return show(c, { title: "Suppressions", section: "Suppressions", body });
}

function keyOf({ address, channel, topic, tenant }: Suppressed): Suppressed {
  return { address, channel, topic, tenant };
}

function suppressionTable(rows: SuppressionRow[], now: number): Html {
  const lines = rows.map((row) => [
    html`<a href="${pathTo("/search", { q: row.address, wide: 1 })}">${row.address}</a><small>${row.channel}</small>`,
    row.topic || "Everything",
    [badge(row.reason === "manual" ? "quiet" : "warn", row.reason), html`<small>${ago(row.created_at, now)}</small>`],
    row.expires_at === null ? "Never" : ago(row.expires_at, now),
    html`<div class="actions"><a class="button" href="${pathTo("/suppressions/lift", keyOf(row))}" aria-label="Lift for ${row.address}">Lift…</a></div>`,
  ]);
  return table(["Recipient", "Topic", "Reason", "Expires", "Actions"], lines);
}

function addForm(types: string[], formToken: string): Html {
  return html`<form class="fields" method="post" action="${actionPath("/suppressions", {})}">
    <input type="hidden" name="form_token" value="${formToken}">
    <label>Address <input name="address" required autocapitalize="off" spellcheck="false"></label>
    <label>Channel <select name="channel">${types.map((type) => html`<option ${type === "email" && "selected"}>${type}</option>`)}</select></label>
    <label>Topic, if not everything <input name="topic" autocapitalize="off"></label>
    <button class="button primary">Suppress</button>
  </form>`;
}
