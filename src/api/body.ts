import type { Context } from "hono";
import { bodyLimit } from "hono/body-limit";
import { nestingOf } from "../notification/json.ts";
import { withWrittenData } from "../notification/written-data.ts";
import { describeError } from "../runtime/log.ts";
import { Problem } from "./problem.ts";

const MAX_BODY_MB = 8;
const MAX_NESTING = 64;

const limitSize = bodyLimit({
  maxSize: MAX_BODY_MB * 1024 * 1024,
  onError() {
    throw new Problem(413, "Content Too Large", `the body is over ${MAX_BODY_MB} MB; send it in parts`);
  },
});

/**
 * Reads the body as JSON whatever its Content-Type says, since `curl -d` calls everything a form. A notification's `data`
 * stays as it was written.
 */
export async function readJsonBody(c: Context, ifEmpty?: object): Promise<unknown> {
  const text = await readBodyText(c);
  return text.trim() === "" && ifEmpty ? ifEmpty : withWrittenData(parseBody(text), text);
}

async function readBodyText(c: Context): Promise<string> {
  await limitSize(c, async () => undefined);
  return decode(await c.req.arrayBuffer());
}

function parseBody(text: string): unknown {
  if (text.trim() === "") throw unreadable("the body is empty; send JSON");
  if (nestingOf(text) > MAX_NESTING) throw unreadable(`the body is nested more than ${MAX_NESTING} levels deep`);
  try {
    return JSON.parse(text, /[\d.]{16}|\de[+-]?\d{3}/i.test(text) ? keepLongNumbers : undefined);
  } catch (error) {
    throw unreadable(`the body is not JSON: ${describeError(error)}`);
  }
}

function decode(bytes: ArrayBuffer): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    throw unreadable("the body is not UTF-8; send it in that encoding, uncompressed");
  }
}

/** A 64-bit id in a destination must be stored digit for digit, and a number would round it. */
function keepLongNumbers(_key: string, value: unknown, context?: { source?: string }): unknown {
  if (typeof value !== "number" || !context?.source) return value;
  const digits = (number: string) => number.replace(/e.*|\D/gi, "").replace(/^0+|(?<!0)0+$/g, "");
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER && digits(context.source) === digits(String(value))) return value;
  return (JSON as JSON & { rawJSON(text: string): unknown }).rawJSON(context.source);
}

function unreadable(detail: string): Problem {
  return new Problem(400, "Bad Request", detail);
}
