// The HTTP API: the routes of every operation. A route reads the operation's arguments from the path and from the query or
// the body, performs it, and answers in JSON. Whatever it throws becomes problem details in app.ts.

import { type Context, Hono } from "hono";
import type * as z from "zod/mini";
import { InvalidInput } from "../input/invalid-input.ts";
import { groupBy } from "../notification/group-by.ts";
import type { AnyDefinition, Route } from "../operations/definition.ts";
import { type Fields, fromText, isOptional, layoutOf, readRoute, toArguments } from "../operations/fields.ts";
import { ENTRIES } from "../operations/list.ts";
import type { Env } from "../runtime/env.ts";
import { readJsonBody } from "./body.ts";
import { perform, requireRole } from "./perform.ts";
import { Problem } from "./problem.ts";
import { readQuery } from "./query.ts";
import { RUN_OPERATIONS } from "./runs.ts";
import { isFromOwnOrigin, requireStaff, TOKEN_HOLDER } from "./staff.ts";
import { type AppOptions, type RequestContext, requestContext } from "./worker-client.ts";

export interface Served {
  name: string;
  definition: AnyDefinition<RequestContext>;
  route: Route;
}

/** By method and path. Operations that share those are told apart by their bodies. */
export const SERVED = groupBy(
  [...ENTRIES, ...Object.entries(RUN_OPERATIONS)].flatMap(([name, definition]) =>
    definition.routes.map((route): Served => ({ name, definition, route })),
  ),
  ({ route }) => route.at,
);

export function operationRoutes(options: AppOptions) {
  const routes = new Hono<{ Bindings: Env }>();
  for (const sharing of SERVED.values()) {
    const { method, path } = readRoute(sharing[0].route);
    routes.on(method, path, (c) => serve(c, sharing, options));
  }
  return routes;
}

async function serve(c: Context, sharing: [Served, ...Served[]], options: AppOptions): Promise<Response> {
  const [first] = sharing;
  const staff = await requireStaff(c, options);
  // Those that share an address all write or all read, so a viewer is refused before the body is looked at.
  requireRole(staff, first.definition);
  // A browser sends the cookie of a person's login with a request from any site. It never sends the token.
  if (staff !== TOKEN_HOLDER && first.definition.access !== "read" && isFromOwnOrigin(c) === false)
    throw new Problem(403, "Forbidden", "a write from another origin is refused");

  const hasBody = readRoute(first.route).inBody || first.route.fixedBody;
  const body = hasBody ? await readJsonBody(c, needsBody(first) ? undefined : {}) : undefined;
  const served = choose(sharing, body);
  const context = requestContext(c, options);
  const result = await perform({ ...served, args: readArguments(c, served, body) }, staff, context);
  return answer(c, served, result, context);
}

export function needsBody({ definition, route }: Served): boolean {
  const { first, last } = layoutOf(definition);
  const { keys } = readRoute(route);
  const isLeftOut = ([name, schema]: [string, z.ZodMiniType]) => keys.includes(name) || isOptional(schema);
  return (last !== undefined && !isOptional(last.schema)) || !Object.entries(first).every(isLeftOut);
}

function choose(sharing: Served[], body: unknown): Served {
  const isExactly = (fixed: Record<string, boolean>) =>
    JSON.stringify(body, (_, value) => (value === 0 || value === 1 ? Boolean(value) : value)) === JSON.stringify(fixed);
  const others = sharing.filter(({ route }) => !route.fixedBody);
  const chosen =
    sharing.find(({ route }) => route.fixedBody && isExactly(route.fixedBody)) ??
    others.find(({ definition }) => layoutOf(definition).isList === Array.isArray(body)) ??
    others[0];
  if (chosen) return chosen;
  const bodies = sharing.map(({ route }) => route.fixedBody ?? {});
  const problem = `the body must be ${bodies.map((one) => JSON.stringify(one)).join(" or ")}`;
  throw new InvalidInput(Object.keys(bodies[0] ?? {}).join(), problem);
}

function readArguments(c: Context, { definition, route }: Served, body: unknown): unknown[] {
  const { fields, last, isList } = layoutOf(definition);
  const { inBody } = readRoute(route);
  const query = Object.entries(readQuery(c));
  // Somebody who put `?dry_run=true` there, and not in the body, would otherwise change the rows.
  if (inBody && query[0]) throw new InvalidInput(query[0][0].slice(0, 100), "belongs in the JSON body");
  if (isList) return [body];
  if (inBody && (typeof body !== "object" || body === null || Array.isArray(body)))
    throw new InvalidInput(last?.name ?? "request", "must be an object");

  const schemaOf = (name: string) => (Object.hasOwn(fields, name) ? fields[name] : undefined);
  const given: Fields = inBody
    ? (body as Fields)
    : Object.fromEntries(query.map(([name, text]) => [name, fromText(name, schemaOf(name), text)]));
  const keys: Record<string, string> = c.req.param();
  for (const [name, key] of Object.entries(keys))
    if (name in given && given[name] !== key)
      throw new InvalidInput(name, `differs from the ${name} in the path; leave it out`);
  return toArguments(definition, { ...given, ...keys });
}

async function answer(c: Context, { definition, route }: Served, result: unknown, context: RequestContext) {
  const { missing, output } = definition;
  const isCount = typeof result === "number" || typeof result === "boolean";
  if (missing && !result && (!isCount || readRoute(route).keys.length > 0))
    throw new Problem(404, "Not Found", missing);

  const usual = isCount ? { [Object.keys((output as z.ZodMiniObject).shape).join()]: Number(result) } : result;
  const {
    status = route.statuses?.[0] ?? 200,
    body = usual,
    location,
  } = (await route.answer?.(result, context, c.req.param())) ?? {};
  return Response.json(body, { status, headers: location ? { location: context.options.basePath + location } : {} });
}
