// Editing a row's destinations and time. The form is its own preview: it says what saving will do.

import { Hono } from "hono";
import { html } from "hono/html";
import { InvalidInput } from "../../input/invalid-input.ts";
import { atItsOccurrence } from "../../notification/calendar.ts";
import { isLeftover } from "../../notification/row.ts";
import { reachedBy } from "../../notification/send.ts";
import { cut } from "../../notification/text.ts";
import { readTiming } from "../../notification/timing.ts";
import { zoneNamed } from "../../schedule/zone.ts";
import type { Notice } from "../../store/console-state.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import { actionPath } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, formFields, operate } from "../context.ts";
import { capitalized } from "../format.ts";
import { asWritten } from "../parts/dead-letter-table.ts";
import { type Content, card, type Html, heading } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { actOnRow, isWaitingReplay, requireRow, rowActionPath } from "./current-row.ts";
import {
  ADDRESS_FIELDS,
  addressFieldsOf,
  describeMistake,
  entriesOf,
  FIELD_NAMES,
  type Fields,
  fieldsOf,
  type Mistake,
  nameOfPlace,
  readEdit,
  settledSlots,
} from "./edit-fields.ts";

/** What the form's inputs hold, and which of them is wrong. */
interface Filled {
  fields: Fields;
  mistake?: Mistake;
}

export function editRoutes() {
  return new Hono<ConsoleEnv>()
    .get("/", async (c) => {
      const row = await requireRow(c);
      return showForm(c, row, { fields: fieldsOf(row) }, await rowActionPath("edit", row, { as: c.req.query("as") }));
    })
    .post("/", async (c) => {
      const typed = await formFields(c);
      try {
        return await actOnRow(c, (row) => save(c, row, typed));
      } catch (error) {
        if (!(error instanceof InvalidInput)) throw error;
        const { id, version, as } = c.req.query();
        const row = await requireRow(c);
        const mistake = describeMistake(error, typed.json === undefined ? readEdit(typed, row).places : undefined);
        return showForm(c, row, { fields: typed, mistake }, actionPath("/notification/edit", { id, version, as }));
      }
    });
}

async function save(c: ConsoleContext, row: WholeRow, typed: Fields): Promise<Notice | undefined> {
  const { channels, next_fire_at } = readEdit(typed, row);
  const isDead = row.next_fire_at === null;
  const replays = isDead && Boolean(typed.replay);
  if (isDead && !replays && next_fire_at)
    throw new InvalidInput("next_fire_at", "is when to replay it; choose Save and replay, or leave it empty");
  // A replay has the whole row checked, since one that cannot be used would be a dead letter again at once.
  if (replays) readTiming(atItsOccurrence(row, Date.now()), Date.now());
  const isSame = JSON.stringify(channels) === JSON.stringify(JSON.parse(row.channels));
  const changes = {
    channels: isSame && !replays ? undefined : channels,
    next_fire_at: next_fire_at ?? (replays ? Date.now() : undefined),
  };
  if (!(await operate(c, "update", [row.id, changes], row))) return undefined;
  const text = !isDead
    ? "Saved."
    : replays
      ? "Saved and replayed."
      : "Saved. It stays a dead letter until you replay it.";
  return { tone: "good", text };
}

function showForm(c: ConsoleContext, row: WholeRow, filled: Filled, action: string) {
  const { fields, mistake } = filled;
  const asJson = c.req.query("as") === "json";
  const isDead = row.next_fire_at === null;
  const otherWay = html`<a href="${pathTo("/notification/edit", { id: row.id, as: asJson ? null : "json" })}">Edit ${asJson ? "the addresses only" : "as JSON"}</a>`;
  const settled = settledSlots(row);
  const destinations = asJson
    ? html`<div class="fields"><label>channels <textarea name="json" rows="14" spellcheck="false">${fields.json}</textarea></label></div>`
    : [
        entriesOf(row).map((entry, index) => entryFields(entry, index, filled, settled.includes(index))),
        newEntryFields(filled),
      ];
  const zone = zoneNamed(row.timezone);
  const timeLabel = `${isDead ? "Replay at, if not now" : "Due at"}, ${zone ? `in ${zone.name}` : "with Z for UTC or an offset"}`;
  // Enter presses a form's first button, so the highlighted one comes first.
  const buttons = [
    isDead && html`<button class="button primary" name="replay" value="1">Save and replay</button>`,
    html`<button class="button ${!isDead && "primary"}">Save</button>`,
  ];
  const body = [
    heading(`Edit “${cut(row.title, 120)}”`, html`<code>${row.id}</code>`),
    mistake && html`<p class="notice bad" role="alert">Nothing was saved. ${mistake.text}</p>`,
    html`<form class="stack" method="post" action="${action}">
      <input type="hidden" name="form_token" value="${c.var.formToken}">
      ${card("Destinations", destinations, otherWay)}
      ${card("Time", html`<div class="fields">${textField("time", timeLabel, filled)}</div>`)}
      <section class="verdict info">
        <h2>What saving does</h2>
        ${effectsOf(row).map((text) => text && html`<p>${text}</p>`)}
        <div class="actions">
          ${buttons}
          <a class="button" href="${timelinePath(row.id)}">Go back</a>
        </div>
      </section>
    </form>`,
  ];
  return show(c, { title: "Edit", section: "Notifications", body }, mistake ? 400 : 200);
}

function effectsOf(row: WholeRow): Content[] {
  const addresses =
    "A destination that has accepted this notification does not get it again. If you change a URL, channel or To, that counts as a new destination. Every recipient of a new destination gets the notification.";
  const elsewhere =
    (isLeftover(row) && "This is a leftover of one occurrence. To change later occurrences, edit its series too.") ||
    (row.digest_id !== null &&
      "This item leaves the digest that has taken it. The item is then sent apart from that digest, once it is due.");
  if (row.next_fire_at === null) {
    const replay =
      "“Save” leaves it a dead letter. “Save and replay” sends it with a fresh set of retries, even if it has expired.";
    return [addresses, replay, row.paused === 1 && "It is paused, and is sent only once it is resumed.", elsewhere];
  }
  if (isWaitingReplay(row))
    return [
      addresses,
      "This notification is being replayed. Even if you change the time, it goes only to the destinations that it has not reached.",
      elsewhere,
    ];
  return [
    addresses,
    reachedBy(row).length > 0 || row.error_count > 0 || row.state === "sending"
      ? html`<strong>A new time starts a new occurrence</strong>, which goes to every destination. That includes any destination that has accepted the current occurrence.`
      : "A new time takes the place of the old one.",
    row.recurrence !== null &&
      "A new time moves the next occurrence only. Changes to the destinations also apply to every later occurrence.",
    elsewhere,
  ];
}

function entryFields(entry: Record<string, unknown>, index: number, filled: Filled, isSettled: boolean): Html {
  const { type, address, copies } = asWritten(entry);
  const legend = html`<legend>${capitalized(nameOfPlace(String(index)))}: ${type}</legend>`;
  if (isSettled) {
    return html`<fieldset class="fields">${legend}
      <p>${cut([address, ...copies].join(" · "), 300)} <small>This destination has accepted the notification. To reach somebody else, add a destination</small></p>
    </fieldset>`;
  }
  const inputs = addressFieldsOf(entry).map((name) => textField(`${index}.${name}`, FIELD_NAMES[name] ?? name, filled));
  return html`<fieldset class="fields">${legend}
    ${inputs.length > 0 ? inputs : html`<p>${cut(address, 120)} <small>Edit this destination as JSON</small></p>`}
    <label class="check"><input type="checkbox" name="${index}.remove" ${filled.fields[`${index}.remove`] && "checked"}> Remove</label>
  </fieldset>`;
}

function newEntryFields(filled: Filled): Html {
  const options = [...ADDRESS_FIELDS.keys()].map(
    (type) => html`<option ${type === filled.fields["new.type"] && "selected"}>${type}</option>`,
  );
  return html`<fieldset class="fields"><legend>Add a destination</legend>
    <label>Type <select name="new.type">${options}</select></label>
    ${textField("new.address", "Address, channel id or URL", filled)}
  </fieldset>`;
}

function textField(name: string, label: string, { fields, mistake }: Filled): Html {
  return html`<label>${label} <input name="${name}" value="${fields[name]}" ${mistake?.input === name && html`aria-invalid="true" autofocus`}
    autocapitalize="off" spellcheck="false"></label>`;
}
