// Editing a row's destinations and time. The form is its own preview: it says what saving will do.

import { Hono } from "hono";
import { html } from "hono/html";
import { workerChannels } from "../../api/worker-client.ts";
import { rethrowRefusal } from "../../client/client.ts";
import { InvalidInput } from "../../input/invalid-input.ts";
import { reachedBy } from "../../notification/send.ts";
import { cut } from "../../notification/text.ts";
import { toChanges } from "../../operations/input/to-values.ts";
import { zoneNamed } from "../../schedule/zone.ts";
import { updateNotification } from "../../store/notifications/edit.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import { actionPath } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, formFields } from "../context.ts";
import { asWritten } from "../parts/dead-letter-table.ts";
import { type Content, card, type Html, heading } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { actOnRow, requireRow, rowActionPath } from "./current-row.ts";
import {
  ADDRESS_FIELDS,
  addressFieldsOf,
  changesIn,
  entriesOf,
  type Fields,
  fieldsOf,
  settledSlots,
} from "./edit-fields.ts";

const LABELS: Fields = { to: "To", cc: "Cc", bcc: "Bcc", channel: "Channel id", url: "URL" };

export function editRoutes() {
  return new Hono<ConsoleEnv>()
    .get("/", async (c) => {
      const row = await requireRow(c);
      return showForm(c, row, fieldsOf(row), await rowActionPath("edit", row, { as: c.req.query("as") }));
    })
    .post("/", async (c) => {
      const typed = await formFields(c);
      try {
        return await actOnRow(c, (row) => save(c, row, typed));
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
        const { id, version, as } = c.req.query();
        return showForm(c, await requireRow(c), typed, actionPath("/notification/edit", { id, version, as }), error);
      }
    });
}

async function save(c: ConsoleContext, row: WholeRow, typed: Fields): Promise<string | undefined> {
  const changes = changesIn(typed, row);
  const isDead = row.next_fire_at === null;
  if (isDead && typed.replay) changes.next_fire_at ??= Date.now();
  else if (isDead && changes.next_fire_at) {
    throw new InvalidInput("next_fire_at", "is when to replay it; choose Save and replay, or leave it empty");
  }
  const values = toChanges(changes, row, workerChannels(c.env, c.var.options));
  const saved = await c.var.db.run(updateNotification(row.id, values, row)).catch(rethrowRefusal);
  if (saved === 0) return undefined;
  if (!isDead) return "Saved.";
  return typed.replay ? "Saved and replayed." : "Saved. It stays a dead letter until you replay it.";
}

function showForm(c: ConsoleContext, row: WholeRow, fields: Fields, action: string, error?: InvalidInput) {
  const asJson = c.req.query("as") === "json";
  const isDead = row.next_fire_at === null;
  const otherWay = html`<a href="${pathTo("/notification/edit", { id: row.id, as: asJson ? null : "json" })}">Edit ${asJson ? "the addresses only" : "as JSON"}</a>`;
  const settled = settledSlots(row);
  const destinations = asJson
    ? html`<div class="fields"><label>channels <textarea name="json" rows="14" spellcheck="false">${fields.json}</textarea></label></div>`
    : [
        entriesOf(row).map((entry, index) => entryFields(entry, index, fields, settled.includes(index))),
        newEntryFields(fields),
      ];
  const zone = zoneNamed(row.timezone);
  const timeLabel = `${isDead ? "Replay at, if not now" : "Due at"}, ${zone ? `in ${zone.name}` : "with Z for UTC or an offset"}`;
  const body = [
    heading(`Edit “${cut(row.title, 120)}”`, html`<code>${row.id}</code>`),
    error && html`<p class="notice bad" role="alert">Nothing was saved. ${error.message}</p>`,
    html`<form class="stack" method="post" action="${action}">
      <input type="hidden" name="form_token" value="${c.var.formToken}">
      ${card("Destinations", destinations, otherWay)}
      ${card("Time", html`<div class="fields">${textField("time", timeLabel, fields)}</div>`)}
      <section class="verdict info">
        <h2>What saving does</h2>
        ${effectsOf(row).map((text) => text && html`<p>${text}</p>`)}
        <div class="actions">
          <button class="button ${!isDead && "primary"}">Save</button>
          ${isDead && html`<button class="button primary" name="replay" value="1">Save and replay</button>`}
          <a class="button" href="${timelinePath(row.id)}">Go back</a>
        </div>
      </section>
    </form>`,
  ];
  return show(c, { title: "Edit", section: "Notifications", body }, error ? 400 : 200);
}

function effectsOf(row: WholeRow): Content[] {
  const addresses =
    "A destination that has accepted it is not sent to again. A changed URL, channel or To makes a new destination, all of whose recipients are sent to.";
  const elsewhere =
    (row.parent_id !== null && "This is one occurrence. If it is a series', edit the series too.") ||
    (row.digest_id !== null &&
      "It leaves the digest that has taken it, and is then sent without that once its time has come.");
  if (row.next_fire_at === null) {
    const replay =
      "Save leaves it a dead letter. Save and replay sends it with a fresh set of retries, even past its expiry.";
    return [addresses, replay, row.paused === 1 && "It is paused, and goes only once it is resumed.", elsewhere];
  }
  return [
    addresses,
    reachedBy(row).length > 0 || row.error_count > 0 || row.state === "sending"
      ? html`<strong>A new time starts a new occurrence</strong>, which goes to every destination, also to one that has had this one.`
      : "A new time takes the place of the old one.",
    row.recurrence !== null && "A new time moves the next occurrence only. New destinations are for every later one.",
    elsewhere,
  ];
}

function entryFields(entry: Record<string, unknown>, index: number, fields: Fields, isSettled: boolean): Html {
  const { type, address, copies } = asWritten(entry);
  if (isSettled) {
    return html`<fieldset class="fields"><legend>${type} <small>channels[${index}]</small></legend>
      <p>${cut([address, ...copies].join(" · "), 300)} <small>It has accepted this. To reach somebody else, add a destination</small></p>
    </fieldset>`;
  }
  const inputs = addressFieldsOf(entry).map((name) => textField(`${index}.${name}`, LABELS[name] ?? name, fields));
  return html`<fieldset class="fields"><legend>${type} <small>channels[${index}]</small></legend>
    ${inputs.length > 0 ? inputs : html`<p>${cut(address, 120)} <small>Edit this one as JSON</small></p>`}
    <label class="check"><input type="checkbox" name="${index}.remove" ${fields[`${index}.remove`] && "checked"}> Remove</label>
  </fieldset>`;
}

function newEntryFields(fields: Fields): Html {
  const options = [...ADDRESS_FIELDS.keys()].map(
    (type) => html`<option ${type === fields["new.type"] && "selected"}>${type}</option>`,
  );
  return html`<fieldset class="fields"><legend>Add a destination</legend>
    <label>Type <select name="new.type">${options}</select></label>
    ${textField("new.address", "Address, channel id or URL", fields)}
  </fieldset>`;
}

function textField(name: string, label: string, fields: Fields): Html {
  return html`<label>${label} <input name="${name}" value="${fields[name]}" autocapitalize="off" spellcheck="false"></label>`;
}
