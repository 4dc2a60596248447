import * as z from "zod/mini";

/** A route, described by the schemas that it validates with. */
export interface RouteDescription {
  method: "get" | "post" | "put" | "patch" | "delete";
  /** As Hono spells it: `/v1/notifications/:id`. */
  path: string;
  operationId: string;
  summary: string;
  /** It answers without the token. */
  open?: boolean;
  query?: z.ZodMiniObject;
  body?: z.ZodMiniType;
  /** By status. One of 400 or above is a problem, unless it has a schema of its own. */
  responses: Record<number, { description: string; schema?: z.ZodMiniType; contentType?: string }>;
}

/**
 * Schemas that the document defines once, by name. One that leaves part of its checking to others is `shownAs` theirs.
 */
export type Components = Record<string, { schema: z.ZodMiniType; shownAs?: z.ZodMiniType }>;

const problem = z.looseObject({
  type: z.string(),
  title: z.string(),
  status: z.int(),
  detail: z.string(),
  field: z.optional(z.string()),
});

export function openApiDocument(routes: RouteDescription[], given: Components, basePath: string) {
  const components: Components = { ...given, Problem: { schema: problem } };
  const paths: Record<string, Record<string, unknown>> = {};
  for (const route of routes) {
    const path = basePath + route.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [route.method]: describeRoute(route, components) };
  }
  const schemas = Object.entries(components).map(([name, { schema, shownAs = schema }]) => {
    const others = Object.entries(components).filter(([other]) => other !== name);
    return [name, toJsonSchema(shownAs, Object.fromEntries(others))];
  });
  return {
    openapi: "3.1.0",
    info: { title: "duebell", version: "1" },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(schemas),
    },
  };
}

function describeRoute(route: RouteDescription, components: Components) {
  const { path, operationId, summary, open, query, body } = route;
  const content = (type: string, schema: z.ZodMiniType) => ({ [type]: { schema: toJsonSchema(schema, components) } });
  const refusal = content("application/problem+json", problem);

  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: { type: "string" },
  }));
  const { properties = {}, required = [] } = query ? toJsonSchema(query, components) : {};
  const inQuery = Object.entries(properties).map(([name, schema]) => ({
    name,
    in: "query",
    required: required.includes(name),
    schema,
  }));
  const responses = Object.entries(route.responses).map(([status, { description, schema, contentType }]) => {
    if (!schema && !contentType) return [status, { description, content: Number(status) < 400 ? undefined : refusal }];
    return [status, { description, content: content(contentType ?? "application/json", schema ?? z.string()) }];
  });

  return {
    operationId,
    summary,
    security: open ? [] : undefined,
    parameters: [...inPath, ...inQuery],
    requestBody: body && { required: true, content: content("application/json", body) },
    responses: { ...Object.fromEntries(responses), default: { description: "A problem", content: refusal } },
  };
}

function toJsonSchema(schema: z.ZodMiniType, components: Components): z.core.JSONSchema.BaseSchema {
  const names = new Map<unknown, string>(
    Object.entries(components).map(([name, component]) => [component.schema, name]),
  );
  const { $schema: _dialect, ...converted } = z.toJSONSchema(schema, {
    io: "input",
    unrepresentable: "any",
    override({ zodSchema, jsonSchema }) {
      const name = names.get(zodSchema);
      if (!name) return;
      for (const key of Object.keys(jsonSchema)) delete jsonSchema[key];
      jsonSchema.$ref = `#/components/schemas/${name}`;
    },
  });
  return converted;
}
