// The actions on one row that need no input. GET previews one, and POST to the same address carries it out.

import { Hono } from "hono";
import { html } from "hono/html";
import { whyNotNow } from "../../notification/send-now.ts";
import { cut } from "../../notification/text.ts";
import { sendNowById } from "../../run/extra-runs.ts";
import type { Operation } from "../../runtime/database.ts";
import { deleteNotifications, makeDue, setPaused } from "../../store/notifications/edit.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import type { ConsoleContext, ConsoleEnv } from "../context.ts";
import { capitalized } from "../format.ts";
import type { Content, Html } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { destinationsCard } from "../timeline/destinations.ts";
import { inWords } from "../timeline/foretell.ts";
import { type Outlook, readOutlook, withoutForecast } from "../timeline/outlook.ts";
import { actOnRow, requireRow, rowActionPath } from "./current-row.ts";

interface RowAction {
  label: string;
  isFinal?: boolean;
  /** Why it does not apply to this row, if it does not. */
  obstacle(row: WholeRow): string | undefined;
  effects(outlook: Outlook, now: number): Content[];
  write(row: WholeRow): Operation<number>;
  done: string;
}

const IN_FLIGHT = "It is being sent at this moment, and a request that has left may still arrive.";

const ACTIONS: Record<string, RowAction> = {
  send: {
    label: "Send now",
    obstacle: whyNotNow,
    effects: ({ row }) => [
      row.occurrence_at === null
        ? "It becomes due at once, in place of its time."
        : "It is tried at once, under the same delivery keys. A destination that has accepted it is not sent to again.",
      row.recurrence !== null &&
        "The series then goes on at its next occurrence from now, so this may be one more send.",
      row.digest !== null && "Every other item of its digest goes with it.",
      row.send_window !== null && `It is still sent only within its window, ${row.send_window} (${row.timezone}).`,
      "Suppressions and holds apply as usual.",
    ],
    write: (row) => makeDue(row, Date.now()),
    done: "It is due now. Reload in a few seconds for the outcome.",
  },
  pause: {
    label: "Pause",
    obstacle: ({ paused, state }) =>
      paused ? "it is paused already" : state === "dead" ? "it is a dead letter" : undefined,
    effects: ({ row, state }) => [
      "Nothing of it is sent until it is resumed.",
      row.recurrence !== null && "Its leftovers are paused with it. The occurrences that pass meanwhile are skipped.",
      row.expires_after_ms !== null && "It can expire while it is paused.",
      row.digest_id !== null && "It leaves its digest. If that may have been sent already, the digest is paused too.",
      state === "sending" && IN_FLIGHT,
    ],
    write: (row) => setPaused({ id: row.id, asRead: row }, true),
    done: "Paused.",
  },
  resume: {
    label: "Resume",
    obstacle: ({ paused }) => (paused ? undefined : "it is not paused"),
    effects: ({ row, state, forecast }, now) => [
      state === "dead"
        ? "It stays a dead letter, and is sent once it is replayed."
        : forecast && inWords(forecast, state, now),
      row.recurrence !== null && "Its leftovers are resumed with it. What came due while it was paused is skipped.",
    ],
    write: (row) => setPaused({ id: row.id, asRead: row }, false),
    done: "Resumed.",
  },
  cancel: {
    label: "Cancel",
    isFinal: true,
    obstacle: ({ state, digest_id }) =>
      state === "dead" && digest_id === null ? "it is a dead letter; discard it" : undefined,
    effects: ({ row, state }) => [
      "It is deleted for good, and nothing more of it is sent. Its records stay.",
      row.recurrence !== null && "This ends the whole series, and cancels its pending leftovers.",
      row.parent_id !== null && "This is one occurrence. If it is a series', the series goes on.",
      row.item_bytes !== null && "It is a digest, so each of its items is cancelled too.",
      state === "sending" && IN_FLIGHT,
    ],
    write: (row) => deleteNotifications({ id: row.id, asRead: row }),
    done: "Cancelled.",
  },
};

export function rowActionLinks(row: WholeRow): Html[] {
  const offered = Object.entries(ACTIONS).filter(([, action]) => !action.obstacle(row));
  return [["edit", { label: "Edit" }] as const, ...offered].map(
    ([name, { label }]) =>
      html`<a class="button" href="${pathTo(`/notification/${name}`, { id: row.id })}">${label}…</a>`,
  );
}

export function rowActionRoutes() {
  const routes = new Hono<ConsoleEnv>();
  for (const [name, action] of Object.entries(ACTIONS)) {
    routes.get(`/${name}`, (c) => showPreview(c, name, action));
    routes.post(`/${name}`, (c) =>
      actOnRow(c, async (row) => {
        if (action.obstacle(row) || (await c.var.db.run(action.write(row))) === 0) return undefined;
        if (name === "send") c.executionCtx.waitUntil(sendNowById([row.id], c.env, c.var.options));
        return action.done;
      }),
    );
  }
  return routes;
}

async function showPreview(c: ConsoleContext, name: string, action: RowAction): Promise<Response> {
  const now = Date.now();
  const row = await requireRow(c);
  // A forecast is of the row as it stands, which only resuming leaves true.
  const outlook = await (name === "resume" ? readOutlook : withoutForecast)(c, row, row.state, now);
  const { label, isFinal } = action;
  const obstacle = action.obstacle(row);
  const back = timelinePath(row.id);
  const asked = obstacle
    ? { title: "There is nothing to do", effects: [`${capitalized(obstacle)}.`], back }
    : {
        title: `${label}: “${cut(row.title, 120)}”?`,
        effects: action.effects(outlook, now),
        confirm: {
          label: isFinal ? "Cancel the notification" : label,
          action: await rowActionPath(name, row),
          isFinal,
        },
        back,
      };
  const body = [question(c, asked), destinationsCard(outlook, [], now)];
  return show(c, { title: label, section: "Notifications", body });
}
