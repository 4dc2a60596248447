// The actions on one row that need no input. GET previews one, and POST to the same address carries it out.

import { Hono } from "hono";
import { html } from "hono/html";
import { requestContext } from "../../api/worker-client.ts";
import { isLeftover } from "../../notification/row.ts";
import { whyNotNow } from "../../notification/send-now.ts";
import { cut } from "../../notification/text.ts";
import { whyNotSent } from "../../operations/notifications.ts";
import type { WholeRow } from "../../store/notifications/read.ts";
import { type ConsoleContext, type ConsoleEnv, operate } from "../context.ts";
import { capitalized, counted } from "../format.ts";
import type { Content, Html } from "../parts/elements.ts";
import { show } from "../parts/layout.ts";
import { question } from "../parts/question.ts";
import { pathTo, timelinePath } from "../paths.ts";
import { destinationsCard } from "../timeline/destinations.ts";
import { inWords } from "../timeline/foretell.ts";
import { type Outlook, readOutlook } from "../timeline/outlook.ts";
import { actOnRow, requireRow, rowActionPath } from "./current-row.ts";

interface RowAction {
  label: string;
  isFinal?: boolean;
  /** Why it does not apply to this row, if it does not. */
  obstacle(row: WholeRow, now: number): string | undefined;
  effects(outlook: Outlook, now: number): Content[];
  /** Gives whether it has changed the row. */
  write(c: ConsoleContext, row: WholeRow): Promise<unknown>;
  done: string;
}

const IN_FLIGHT = "It is being sent at this moment, and a request that is already on its way may still arrive.";

const TOO_LATE =
  "That may have come too late: the notification was being sent. Reload in a few seconds to see whether it arrived.";

const ACTIONS: Record<string, RowAction> = {
  send: {
    label: "Send now",
    obstacle: whyNotNow,
    effects: ({ row, forecast, retriesLeft }, now) => [
      row.occurrence_at === null
        ? "It becomes due at once, and no longer waits for its scheduled time."
        : "It is tried at once, under the same delivery keys. A destination that has accepted it is not sent to again.",
      forecast && inWords(forecast, "due", now)?.replaceAll("at the next tick", "at once"),
      row.state === "retrying" &&
        (retriesLeft > 0
          ? `This spends an attempt. If it fails, it has ${counted(retriesLeft, "retry", "retries")} left.`
          : html`<strong>This is its last attempt.</strong> If it fails, it becomes a dead letter.`),
      row.recurrence !== null &&
        "The series then continues with its first occurrence after now, so its recipients may get one extra message.",
      row.digest !== null && "Every other item of its digest goes with it.",
    ],
    write: (c, row) => operate(c, "send", [row.id], row),
    done: "It is due now. Reload in a few seconds for the outcome.",
  },
  pause: {
    label: "Pause",
    obstacle: ({ paused, state }) =>
      paused ? "it is paused already" : state === "dead" ? "it is a dead letter" : undefined,
    effects: ({ row }) => [
      "Nothing is sent for this notification until it is resumed.",
      row.recurrence !== null && "Its leftovers are paused with it. The occurrences that pass meanwhile are skipped.",
      row.expires_after_ms !== null && "It can expire while it is paused.",
      row.digest_id !== null &&
        "This item leaves its digest. If the digest may have been sent already, the digest is paused too.",
      row.state === "sending" && IN_FLIGHT,
    ],
    write: (c, row) => operate(c, "pause", [{ id: row.id }], row),
    done: "Paused.",
  },
  resume: {
    label: "Resume",
    obstacle: ({ paused }) => (paused ? undefined : "it is not paused"),
    effects: ({ row, forecast, pausedTenant }, now) => [
      row.state === "dead"
        ? "It stays a dead letter, and is sent once it is replayed."
        : pausedTenant
          ? "Its tenant is paused too, so it still waits until the tenant is resumed."
          : forecast && inWords(forecast, row.state, now),
      row.recurrence !== null &&
        "Its leftovers are resumed with it. Occurrences that came due during the pause are skipped.",
    ],
    write: (c, row) => operate(c, "resume", [{ id: row.id }], row),
    done: "Resumed.",
  },
  cancel: {
    label: "Cancel",
    isFinal: true,
    obstacle: ({ state, digest_id }) =>
      state === "dead" && digest_id === null ? "it is a dead letter; discard it" : undefined,
    effects: ({ row }) => [
      "The notification is deleted for good, and nothing more is sent for it. Its delivery records stay.",
      row.recurrence !== null && "This ends the whole series, and cancels its pending leftovers.",
      isLeftover(row) && "This is a leftover of one occurrence. Its series goes on.",
      row.follow_ups !== null && "Its pending follow-ups are cancelled too.",
      row.item_bytes !== null && "It is a digest, so each of its items is cancelled too.",
      row.state === "sending" && IN_FLIGHT,
    ],
    write: (c, row) => operate(c, "cancel", [{ id: row.id }], row),
    done: "Cancelled.",
  },
};

export function rowActionLinks(row: WholeRow, now: number): Html[] {
  const offered = Object.entries(ACTIONS).filter(([, action]) => !action.obstacle(row, now));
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
        if (!(await action.write(c, row))) return undefined;
        return row.state === "sending" ? { tone: "warn", text: TOO_LATE } : { tone: "good", text: action.done };
      }),
    );
  }
  return routes;
}

async function showPreview(c: ConsoleContext, name: string, action: RowAction): Promise<Response> {
  const now = Date.now();
  const row = await requireRow(c);
  const { label, isFinal } = action;
  const isSending = name === "send";
  const obstacle = isSending ? await whyNotSent(requestContext(c, c.var.options), row, now) : action.obstacle(row, now);
  // After a pause or a cancel, there is nothing to foretell.
  const forecast = obstacle || !(isSending || name === "resume") ? "none" : isSending ? "if sent" : "as it is";
  const outlook = await readOutlook(c, row, now, forecast);
  const back = timelinePath(row.id);
  const asked = obstacle
    ? {
        title: isSending ? "It cannot be sent now" : "There is nothing to do",
        effects: [`${capitalized(obstacle)}.`],
        back,
      }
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
