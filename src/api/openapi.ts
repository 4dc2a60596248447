// The OpenAPI document. It is made from the schemas that check requests, so the two cannot disagree.

import * as z from "zod/mini";
import { createDocument, createSchema, type ZodOpenApiOperationObject, type ZodOpenApiPathsObject } from "zod-openapi";
import { emailDestination, slackDestination, webhookDestination } from "../notification/destination.ts";
import { layoutOf, readRoute } from "../operations/fields.ts";
import { destination, newNotification } from "../operations/input/schemas.ts";
import { notification } from "../operations/output.ts";
import { written } from "../operations/scheduling.ts";
import { MONITORING_PATHS } from "./monitoring.ts";
import { RESEND_EVENT_PATHS } from "./resend-events.ts";
import { needsBody, SERVED, type Served } from "./routes.ts";
import type { AppOptions } from "./worker-client.ts";

const problem = z.looseObject({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  field: z.optional(z.string()),
});

const REFUSAL = { "application/problem+json": { schema: problem } };

export function openApiDocument({ basePath = "", channels = [] }: AppOptions): object {
  const paths: ZodOpenApiPathsObject = { ...MONITORING_PATHS, ...RESEND_EVENT_PATHS };
  for (const sharing of SERVED.values()) {
    const { method, path } = readRoute(sharing[0].route);
    const template = path.replace(/:(\w+)/g, "{$1}");
    paths[template] = { ...paths[template], [method.toLowerCase()]: describe(sharing) };
  }
  const own = channels.map(({ type }) => z.looseObject({ type: z.literal(type) }));
  const anyDestination = z.union([slackDestination, emailDestination, webhookDestination, ...own]);
  return createDocument(
    {
      openapi: "3.1.0",
      info: { title: "duebell", version: "1" },
      security: [{ token: [] }],
      paths: Object.fromEntries(Object.entries(paths).map(([path, item]) => [basePath + path, item])),
      components: {
        securitySchemes: { token: { type: "http", scheme: "bearer" } },
        schemas: {
          NewNotification: newNotification,
          Notification: notification,
          WrittenNotification: written,
          Destination: createSchema(anyDestination, { io: "input" }).schema,
          Problem: problem,
        },
      },
    },
    {
      allowEmptySchema: { custom: true },
      override({ zodSchema, jsonSchema, io }) {
        if (jsonSchema.format === "date-time") delete jsonSchema.pattern;
        // An answer may gain fields.
        if (io === "output" && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
        // An entry of `channels` is checked by its own channel, and not by the notification's schema.
        if (zodSchema === destination) jsonSchema.$ref = "#/components/schemas/Destination";
      },
    },
  );
}

/** OpenAPI has one entry for an address, so the operations that share one are described together. */
function describe(sharing: [Served, ...Served[]]): ZodOpenApiOperationObject {
  const [first] = sharing;
  const { keys, inBody } = readRoute(first.route);
  const { fields } = layoutOf(first.definition);
  const { missing } = first.definition;
  const bodies = sharing.flatMap(bodyOf);
  const answers = json(sharing.map(({ definition }) => definition.output));
  return {
    operationId: nameOf(first),
    summary: sharing.map(({ definition }) => definition.summary).join(". Or: "),
    requestParams: {
      path: z.object(Object.fromEntries(keys.map((name) => [name, z.string()]))),
      ...(!inBody && { query: without(keys, fields) }),
    },
    requestBody: bodies.length > 0 ? { required: needsBody(first), content: json(bodies) } : undefined,
    responses: {
      ...Object.fromEntries(
        (first.route.statuses ?? [200]).map((status) => [status, { description: "Done", content: answers }]),
      ),
      ...(missing && keys.length > 0 && { 404: { description: missing, content: REFUSAL } }),
      default: { description: "A problem. On a 400, `field` names what is wrong", content: REFUSAL },
    },
  };
}

/** An operation's second route has an id in its path. */
function nameOf({ name, definition, route }: Served): string {
  return route === definition.routes[0] ? name : `${name}ById`;
}

function bodyOf({ definition, route }: Served): z.ZodMiniType[] {
  const { keys, inBody } = readRoute(route);
  const { fields, last } = layoutOf(definition);
  const fixed = Object.entries(route.fixedBody ?? {}).map(([name, value]) => [name, z.literal(value)]);
  if (!inBody) return fixed.length > 0 ? [z.strictObject(Object.fromEntries(fixed))] : [];
  if (last && keys.length === 0) return [last.schema];
  const rest = without(keys, fields);
  return Object.keys(rest.shape).length > 0 ? [rest] : [];
}

function without(keys: string[], fields: Record<string, z.ZodMiniType>) {
  return z.strictObject(Object.fromEntries(Object.entries(fields).filter(([name]) => !keys.includes(name))));
}

function json(schemas: z.ZodMiniType[]) {
  return { "application/json": { schema: schemas.length > 1 ? z.union(schemas) : schemas[0] } };
}
