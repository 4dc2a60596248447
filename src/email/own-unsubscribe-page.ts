// The app's own unsubscribe page. Whatever goes wrong with it, the reader gets the built-in page and can still leave.

import type { OutcomeOptions } from "../outcomes/event.ts";
import { withTimeout } from "../runtime/clock.ts";
import { openDatabase } from "../runtime/database.ts";
import type { Env } from "../runtime/env.ts";
import { Errors } from "../runtime/errors.ts";
import { describeError, Log } from "../runtime/log.ts";
import { SECOND } from "../schedule/time.ts";
import { findUserOf } from "../store/feedback.ts";
import type { SubscriptionState } from "./subscription.ts";
import type { Link } from "./unsubscribe-token.ts";

const WAIT_MS = 3 * SECOND;

/** The page may have styles, images and fonts. It runs no script, since its address is a credential. */
const POLICY =
  "default-src 'none'; style-src 'self' https: 'unsafe-inline'; img-src 'self' https: data:; " +
  "font-src 'self' https: data:; form-action 'self'; base-uri 'none'";

/** What a link stands for. All of it is plain text, which you must escape. */
export type UnsubscribeFacts =
  | {
      /** `blocked`: the e-mails are stopped for a reason that the reader cannot undo. */
      state: SubscriptionState;
      topic: string;
      /** The name in the e-mail's `from`, or else its domain. */
      sender: string;
      /** In full. The e-mail may have been forwarded, so show only a part. */
      address: string;
      tenant: string | null;
      /** Null also once the e-mail's records have been pruned or erased. */
      user_id: string | null;
    }
  | { state: "invalid"; topic: null; sender: null; address: null; tenant: null; user_id: null };

/** Answers with HTML, as text or as a `Response`. Answering nothing shows the built-in page. */
export type UnsubscribePage<Bindings = Env> = (
  facts: UnsubscribeFacts,
  context: { request: Request; env: Bindings },
) => string | Response | undefined | Promise<string | Response | undefined>;

export interface PageOptions extends OutcomeOptions {
  unsubscribePage?: UnsubscribePage;
}

/** Undefined for a link that does not work. */
export type Visit = { link: Link; state: SubscriptionState } | undefined;

/** Undefined if the built-in page is to be shown. It never rejects. */
export async function ownPage(visit: Visit, request: Request, env: Env, options: PageOptions) {
  const { unsubscribePage } = options;
  if (!unsubscribePage) return undefined;
  try {
    return await withTimeout(WAIT_MS, async () => {
      const answer = await unsubscribePage(await readFacts(visit, env, options), { request, env });
      return answer == null ? undefined : toResponse(answer, visit ? 200 : 404);
    });
  } catch (error) {
    const reason = `unsubscribePage: ${describeError(error)}`;
    new Log().write("request.failed", { method: request.method, route: "/unsubscribe/:token", reason });
    const about = { notification_id: visit?.link.reference.notificationId ?? null, tenant: visit?.link.tenant || null };
    await new Errors(options, env).tell(error, "unsubscribePage", about);
    return undefined;
  }
}

async function readFacts(visit: Visit, env: Env, options: PageOptions): Promise<UnsubscribeFacts> {
  if (!visit) return { state: "invalid", topic: null, sender: null, address: null, tenant: null, user_id: null };
  const { topic, sender, address, tenant, reference } = visit.link;
  const user_id = await openDatabase(env, options).run(findUserOf(reference));
  return { state: visit.state, topic, sender, address, tenant: tenant || null, user_id };
}

/** The body is read here, so that one which never ends is timed out too. Of the headers, only the policy is taken. */
async function toResponse(answer: unknown, status: number): Promise<Response> {
  const given = answer instanceof Response ? answer : undefined;
  if (given && !given.ok && given.status !== status) throw new Error(`it answered with the status ${given.status}`);
  // Hono's templates give a String object.
  const page = given
    ? await given.text()
    : typeof answer === "string" || answer instanceof String
      ? String(answer)
      : "";
  if (!page.trim()) throw new Error("it must answer with HTML, as text or as a Response");
  const headers = {
    "content-type": "text/html; charset=UTF-8",
    // A comma starts a second policy, which the first cannot loosen.
    "content-security-policy": `${given?.headers.get("content-security-policy") ?? POLICY}, frame-ancestors 'none'`,
    "cache-control": "no-store",
    "x-robots-tag": "noindex",
  };
  return new Response(page, { status, headers });
}
