import * as z from "zod/mini";
import { isRecord } from "../request.ts";
import { type Answer, failure } from "./method.ts";

const MAX_BLOCKS = 50;
const MAX_TABLE_CHARACTERS = 10_000;
/** Slack does not document its total. This is the lowest at which `msg_blocks_too_long` has been reported. */
const MAX_CHARACTERS = 11_300;

const text = (most: number) => z.string().check(z.minLength(1), z.maxLength(most));
const list = (item: z.ZodMiniType, most: number) => z.array(item).check(z.minLength(1), z.maxLength(most));
const textObject = (most: number) => z.object({ type: z.enum(["plain_text", "mrkdwn"]), text: text(most) });

const tableCell = z.union([
  z.object({ type: z.enum(["raw_text", "raw_number"]), text: text(MAX_TABLE_CHARACTERS) }),
  z.object({ type: z.literal("rich_text"), elements: z.array(z.unknown()) }),
]);

/** The blocks whose limits are enforced. Any other type passes unchecked. */
const SCHEMAS = new Map<string, z.ZodMiniType>([
  ["header", z.object({ text: z.object({ type: z.literal("plain_text"), text: text(150) }) })],
  [
    "section",
    z
      .object({ text: z.optional(textObject(3000)), fields: z.optional(list(textObject(2000), 10)) })
      .check(z.refine((section) => Boolean(section.text ?? section.fields))),
  ],
  ["context", z.object({ elements: list(z.union([textObject(3000), z.object({ type: z.literal("image") })]), 10) })],
  ["table", z.object({ rows: list(list(tableCell, 20), 100) })],
]);

/** Slack's answer to these blocks, if it would refuse them. */
export function refuseBlocks(blocks: unknown): Answer | undefined {
  if (!Array.isArray(blocks)) return failure("invalid_blocks_format");
  if (blocks.length > MAX_BLOCKS) return invalid(`no more than ${MAX_BLOCKS} items allowed`, []);

  for (const [index, block] of blocks.entries()) {
    if (!isRecord(block) || typeof block.type !== "string") return invalid("a block needs a type", [index]);
    const issue = SCHEMAS.get(block.type)?.safeParse(block).error?.issues[0];
    if (issue) return invalid(issue.code, [index, ...issue.path]);
  }

  const tables = blocks.filter((block) => block.type === "table");
  if (tables.length > 1) return invalid("only one table allowed", []);
  if (plainText(tables).length > MAX_TABLE_CHARACTERS) return invalid("the table has too many characters", []);
  if (plainText(blocks).length > MAX_CHARACTERS) return failure("msg_blocks_too_long");
}

/** Every piece of text in a tree of blocks, run together. */
export function plainText(node: unknown): string {
  if (Array.isArray(node)) return node.map(plainText).join("");
  if (!isRecord(node)) return "";
  return typeof node.text === "string" ? node.text : plainText(Object.values(node));
}

function invalid(reason: string, path: PropertyKey[]): Answer {
  return failure("invalid_blocks", `${reason} [json-pointer:/${["blocks", ...path].join("/")}]`);
}
