// A form can be sent twice, as by a double click, and the browser then shows only the second answer. So each form's
// address carries a random `once`. The first request with it does the work and stores what to say; any other waits
// for that. Both lead to a page with `done` in its address, which shows the notice the first time that it is loaded.

import { sleep } from "../runtime/clock.ts";
import { SECOND } from "../schedule/time.ts";
import { claimAction, finishAction, forgetAction, type Notice, takeNotice } from "../store/console-state.ts";
import { type ConsoleContext, Refusal } from "./context.ts";
import { addQuery, pathTo, type Query } from "./paths.ts";

const CHECKS = 15;

/** The address for a form that changes something. */
export function actionPath(page: string, query: Query): string {
  return pathTo(page, { ...query, once: crypto.randomUUID() });
}

/** Does `work` unless this form has been sent before, and leads on to the address `next`. */
export async function actOnce(c: ConsoleContext, next: string, work: () => Promise<Notice>): Promise<Response> {
  const { db } = c.var;
  const id = c.req.query("once")?.slice(0, 36) || crypto.randomUUID();
  const request = crypto.randomUUID();
  const carryOut = async () => {
    try {
      await db.run(finishAction(id, await work()));
    } catch (error) {
      await db.run(forgetAction(id));
      throw error;
    }
  };
  const settle = async () => {
    for (let checks = 0; checks < CHECKS; checks++) {
      const { by, notice } = await db.run(claimAction(id, request, Date.now()));
      if (notice) return;
      if (by === request) return carryOut();
      await sleep(checks < 5 ? SECOND / 5 : SECOND);
    }
    throw new Refusal(
      409,
      "That form was sent twice",
      "The first request has not finished yet. Go back to the list to see what is left to do.",
    );
  };

  // The second click drops the first one's connection, which would otherwise end its work halfway.
  const settling = settle();
  c.executionCtx.waitUntil(settling.catch(() => undefined));
  await settling;
  return c.redirect(addQuery(next, { done: id }), 303);
}

export async function readNotice(c: ConsoleContext): Promise<Notice | undefined> {
  const id = c.req.query("done");
  return id === undefined || c.req.method !== "GET" ? undefined : c.var.db.run(takeNotice(id));
}
