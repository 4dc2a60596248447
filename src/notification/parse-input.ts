import * as z from "zod/mini";
// Reached as `z.core`, these would keep all of zod, with its translations, in a bundle.
import { $ZodObject, toDotPath } from "zod/v4/core";
import { InvalidInput } from "../input/invalid-input.ts";

const KINDS: Record<string, string> = {
  string: "text",
  number: "a number",
  int: "a whole number",
  boolean: "true or false",
  array: "a list",
  object: "an object",
};

/**
 * Checks `value` against `schema`. `whole` is what to call the value itself, should that be what is wrong.
 * @throws InvalidInput naming the first field that is wrong.
 */
export function parseInput<Schema extends z.ZodMiniType>(
  schema: Schema,
  value: unknown,
  whole: string,
): z.infer<Schema> {
  const result = z.safeParse(schema, value, { error: describeIssue });
  if (result.success) return result.data;
  // A misspelt field also shows as a missing one, and the misspelling is the cause.
  const { issues } = result.error;
  const unknown = issues.find((issue) => issue.code === "unrecognized_keys");
  const { path = [], message = "is not valid" } = unknown ?? issues[0] ?? {};
  const field = toDotPath([...path, ...(unknown?.keys.slice(0, 1) ?? [])]);
  throw new InvalidInput(field.slice(0, 100) || whole, message);
}

/** Words for the issues that a schema has none of its own for. They never echo the value. */
function describeIssue(issue: z.core.$ZodRawIssue): string {
  if (issue.input === undefined) return "is required";
  switch (issue.code) {
    case "invalid_type":
      return `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case "invalid_value":
      return `must be ${issue.values.join(" or ")}`;
    case "too_small":
      return `must be at least ${issue.minimum}${unitOf(issue.origin)}`;
    case "too_big":
      return `must be at most ${issue.maximum}${unitOf(issue.origin)}`;
    case "unrecognized_keys":
      return `is not a field here; use ${fieldsOf(issue.inst).join(", ") || "none"}`;
    default:
      return "is not valid";
  }
}

function unitOf(origin: string): string {
  return { string: " characters long", array: " entries long" }[origin] ?? "";
}

function fieldsOf(schema: unknown): string[] {
  return schema instanceof $ZodObject ? Object.keys(schema._zod.def.shape) : [];
}
