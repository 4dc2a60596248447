import { isRecord } from "../request.ts";
import { asFlag, asPageSize, asText, fromCursor, toCursor } from "./arguments.ts";
import { type ColumnType, type Field, readCell } from "./cells.ts";
import { type Answer, type Arguments, failure, type Method, missingArgument, TIER_2, TIER_3 } from "./method.ts";
import { BOT } from "./workspace.ts";

export interface ListItem {
  id: string;
  /** By column id. */
  fields: Map<string, Field>;
  date_created: number;
}

export interface SlackList {
  id: string;
  columns: Record<string, ColumnType>;
  /** By item id, oldest first. */
  items: Map<string, ListItem>;
}

const MAX_CELLS = 100;
const MAX_PAGE = 1000;

export function listMethods(lists: ReadonlyMap<string, SlackList>, now: () => number): Record<string, Method> {
  let itemsCreated = 0;

  function method(scope: string, perMinute: number, act: (list: SlackList, args: Arguments) => Answer): Method {
    function run(args: Arguments): Answer {
      const id = asText(args.list_id);
      if (!id) return missingArgument("list_id");
      const list = lists.get(id);
      return list ? act(list, args) : failure("list_not_found");
    }
    return { scope, perMinute, run };
  }

  function createItem(list: SlackList, { initial_fields: cells = [] }: Arguments): Answer {
    if (!Array.isArray(cells)) return failure("invalid_arguments", "initial_fields must be an array");
    const fields = new Map<string, Field>();
    for (const cell of cells) {
      const field = readCell(cell, list.columns);
      if (typeof field === "string") return failure(field);
      fields.set(field.column_id, field);
    }
    const id = `Rec${String(++itemsCreated).padStart(8, "0")}`;
    const item = { id, fields, date_created: Math.floor(now() / 1000) };
    list.items.set(id, item);
    return { ok: true, item: present(list, item) };
  }

  return {
    "slackLists.items.create": method("lists:write", TIER_3, createItem),
    "slackLists.items.update": method("lists:write", TIER_3, updateCells),
    "slackLists.items.list": method("lists:read", TIER_2, listItems),
    "slackLists.items.delete": method("lists:write", TIER_2, (list, { id }) => deleteItems(list, id && [id])),
    "slackLists.items.deleteMultiple": method("lists:write", TIER_2, (list, { ids }) => deleteItems(list, ids)),
  };
}

/** Slack does not say whether an update is atomic. Here one bad cell leaves all the others unwritten. */
function updateCells(list: SlackList, { cells }: Arguments): Answer {
  if (!Array.isArray(cells) || cells.length < 1 || cells.length > MAX_CELLS || !cells.every(isRecord)) {
    return failure("invalid_arguments", `cells must be an array of 1 to ${MAX_CELLS} objects`);
  }
  const writes: [ListItem, Field][] = [];
  for (const cell of cells) {
    const item = list.items.get(String(cell.row_id));
    if (!item) return failure("row_not_found");
    const field = readCell(cell, list.columns);
    if (typeof field === "string") return failure(field);
    writes.push([item, field]);
  }
  for (const [item, field] of writes) item.fields.set(field.column_id, field);
  return { ok: true };
}

function listItems(list: SlackList, args: Arguments): Answer {
  const cursor = asText(args.cursor);
  const from = cursor ? fromCursor(cursor) : 0;
  if (Number.isNaN(from)) return failure("invalid_cursor");

  const items = asFlag(args.archived) ? [] : [...list.items.values()].filter((item) => serialOf(item) >= from);
  const [next] = items.splice(asPageSize(args.limit, MAX_PAGE));
  return {
    ok: true,
    items: items.map((item) => present(list, item)),
    response_metadata: { next_cursor: next ? toCursor(serialOf(next)) : "" },
  };
}

function deleteItems(list: SlackList, ids: unknown): Answer {
  if (!Array.isArray(ids) || ids.length === 0) return failure("invalid_arguments", "no item is named");
  if (!ids.every((id) => list.items.has(id))) return failure("record_not_found");
  for (const id of ids) list.items.delete(id);
  return { ok: true };
}

function serialOf(item: ListItem): number {
  return Number(item.id.slice("Rec".length));
}

function present(list: SlackList, { id, fields, date_created }: ListItem) {
  return { id, list_id: list.id, date_created, created_by: BOT.user, fields: [...fields.values()] };
}
