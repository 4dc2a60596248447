import type { AnyBlock, ContextBlock, TableBlock } from "@slack/types";
import { escapeSlack } from "../channels/slack/text.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { cut, oneLine } from "../notification/text.ts";
import { SECOND, toIso } from "../schedule/time.ts";

type Cell = string | number | boolean | null | undefined;

interface Table {
  /** Shown above the table, and in notifications. */
  title: string;
  /** The headings. */
  columns: readonly string[];
  /** Each row's cells, in the order of `columns`. They are shown as plain text. */
  rows: readonly (readonly Cell[])[];
}

interface OwnBlocks {
  /** Shown in notifications, where blocks are not. */
  title?: string;
  /** Up to 49. Their markup is yours to escape. */
  blocks: readonly AnyBlock[];
}

/** What a board shows. */
export type BoardContent = Table | OwnBlocks;

// Slack's limits. The table's rows include its heading, and the message's blocks include our stamp.
const MAX_BLOCKS = 50;
const MAX_COLUMNS = 20;
const MAX_TABLE_ROWS = 100;
const MAX_TABLE_CHARACTERS = 10_000;
const MAX_TITLE_LENGTH = 150;
/** Ours, so that one long cell does not push the other rows out. */
const MAX_CELL_LENGTH = 200;

/** A board's message, stamped with when its data was pulled. */
export function renderBoard(content: BoardContent, name: string, pulledAt: number) {
  checkContent(content);
  const title = cut(escapeSlack(oneLine(content.title ?? "")), MAX_TITLE_LENGTH) || name;
  if ("blocks" in content) return { text: title, blocks: [...content.blocks, footer(pulledAt)] };

  const table = toTable(content);
  const left = content.rows.length - (table.rows.length - 1);
  const note = left > 0 ? `${left} more ${left === 1 ? "row" : "rows"} not shown` : undefined;
  const header = { type: "header", text: { type: "plain_text", text: title } };
  return { text: title, blocks: [header, table, footer(pulledAt, content.rows.length === 0 ? "No rows" : note)] };
}

function checkContent(content: BoardContent): void {
  const { blocks, columns, rows }: Partial<Table & OwnBlocks> = Object(content);
  if (Array.isArray(blocks)) {
    if (blocks.length >= MAX_BLOCKS) throw new InvalidInput("load", `give at most ${MAX_BLOCKS - 1} blocks`);
  } else if (!Array.isArray(columns) || !Array.isArray(rows)) {
    throw new InvalidInput("load", "must return { title, columns, rows } or { blocks }");
  } else if (columns.length < 1 || columns.length > MAX_COLUMNS) {
    throw new InvalidInput("load", `give 1 to ${MAX_COLUMNS} columns`);
  } else if (!rows.every((row) => Array.isArray(row) && row.length <= columns.length)) {
    throw new InvalidInput("load", "each row must be an array with no more cells than there are columns");
  }
}

function toTable({ columns, rows }: Table): TableBlock {
  const table: TableBlock = { type: "table", rows: [] };
  let room = MAX_TABLE_CHARACTERS;
  for (const row of [columns, ...rows.slice(0, MAX_TABLE_ROWS - 1)]) {
    // Slack refuses an empty cell.
    const texts = columns.map((_, index) => cut(oneLine(String(row[index] ?? "")), MAX_CELL_LENGTH) || " ");
    room -= texts.join("").length;
    if (room < 0) break;
    table.rows.push(texts.map((text) => ({ type: "raw_text", text })));
  }
  return table;
}

/** Slack shows the time in each reader's own zone. */
function footer(pulledAt: number, note?: string): ContextBlock {
  const fallback = `${toIso(pulledAt).slice(0, 16).replace("T", " ")} UTC`;
  const stamp = `Data as of <!date^${Math.floor(pulledAt / SECOND)}^{date_short} {time}|${fallback}>`;
  return { type: "context", elements: [{ type: "mrkdwn", text: note ? `${note} · ${stamp}` : stamp }] };
}
