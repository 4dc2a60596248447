// Who a request is from: whoever has the API token, or a person whom the app's `authorize` hook has named.

import type { Context } from "hono";
import { routePath } from "hono/route";
import * as z from "zod/mini";
import { tokenMatches } from "../runtime/api-token.ts";
import type { Env } from "../runtime/env.ts";
import type { ErrorOptions } from "../runtime/errors.ts";
import { reportFailedRequest } from "../runtime/request-failure.ts";
import { readText } from "../runtime/settings.ts";
import { Problem } from "./problem.ts";

/** Somebody who may use the console and the API. */
export interface Staff {
  /** What `duebell_actions` calls them, such as their e-mail address. */
  name: string;
  /** A `viewer` may only read. */
  role: "viewer" | "operator";
}

/** Says who a request that has no token is from, or answers null to refuse it. Leave the request's body unread. */
export type Authorize<Bindings = Env> = (
  request: Request,
  env: Bindings,
  context: ExecutionContext,
) => Staff | null | undefined | Promise<Staff | null | undefined>;

export interface StaffOptions extends ErrorOptions {
  authorize?: Authorize;
}

export const TOKEN_HOLDER: Staff = { name: "token", role: "operator" };

const answer = z.nullish(
  z.object({
    name: z.string().check(z.trim(), z.minLength(1), z.maxLength(255)),
    role: z.enum(["viewer", "operator"]),
  }),
);

/** A hook that throws, or gives an answer that is not understood, lets nobody in. On-call is told of it. */
export async function askAuthorize(c: Context, options: StaffOptions): Promise<Staff | undefined> {
  try {
    const given = await options.authorize?.(c.req.raw, c.env, c.executionCtx as ExecutionContext);
    const { success, data } = z.safeParse(answer, given);
    if (success) return data ?? undefined;
    throw new Error(
      'authorize must answer null, or a name of up to 255 characters and the role "viewer" or "operator"',
    );
  } catch (error) {
    await reportFailedRequest(error, c, routePath(c), options);
    return undefined;
  }
}

/** A request that has a token is judged by that alone. */
export async function identify(c: Context, options: StaffOptions): Promise<Staff | undefined> {
  const token = /^Bearer +(.+)$/i.exec(c.req.header("authorization") ?? "")?.[1];
  if (token === undefined) return askAuthorize(c, options);
  return (await tokenMatches(token, c.env)) ? TOKEN_HOLDER : undefined;
}

export async function requireStaff(c: Context, options: StaffOptions): Promise<Staff> {
  const staff = await identify(c, options);
  if (staff) return staff;
  const byToken = "send the header Authorization: Bearer <API_TOKEN>";
  const isSet = readText(c.env, "API_TOKEN") !== undefined;
  const detail = options.authorize
    ? `sign in to the app as one of its staff${isSet ? `, or ${byToken}` : "; API_TOKEN is not set"}`
    : isSet
      ? byToken
      : "API_TOKEN is not set, so this Worker refuses every request; set it with wrangler secret put API_TOKEN";
  throw new Problem(401, "Unauthorized", detail);
}

/** Undefined if the request does not say, as when no browser has made it. */
export function isFromOwnOrigin({ req }: Context): boolean | undefined {
  const [site, origin] = [req.header("sec-fetch-site"), req.header("origin")];
  if ((site ?? origin) === undefined) return undefined;
  return site === "same-origin" || origin === new URL(req.url).origin;
}
