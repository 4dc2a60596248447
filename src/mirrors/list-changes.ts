import { InvalidInput } from "../input/invalid-input.ts";
import { quote } from "../input/text.ts";
import { type Field, type ListColumn, type ListRow, loadedContent, storedContent, toField } from "./list-cells.ts";

export interface Layout {
  columns: Record<string, ListColumn>;
  key: string;
}

/** A row as Slack returns it. */
export interface Item {
  id: string;
  fields?: Field[];
}

export interface Changes {
  remove: string[];
  update: (Field & { row_id: string })[];
  create: Field[][];
}

/**
 * What would make the List equal to `rows`. A row is known by its key cell, which it is created with, so the List
 * itself is the only record: whatever a crash left half done shows in the next comparison.
 */
export function compare({ columns, key }: Layout, rows: readonly ListRow[], items: Item[]): Changes {
  const keyColumn = columns[key] as ListColumn;
  const byKey = new Map(items.toReversed().map((item) => [String(storedContent(keyColumn, item.fields ?? [])), item]));
  const unmatched = new Set(items);
  const seen = new Set<string>();
  const update: Changes["update"] = [];
  const create: Changes["create"] = [];

  for (const [index, row] of rows.entries()) {
    const rowKey = String(loadedContent(keyColumn, row[key], `rows[${index}].${key}`));
    if (rowKey === "" || seen.has(rowKey)) {
      throw new InvalidInput(`rows[${index}].${key}`, `each row needs a key of its own, and this is ${quote(rowKey)}`);
    }
    seen.add(rowKey);

    const item = byKey.get(rowKey);
    const differing = Object.entries(columns).flatMap(([name, column]) => {
      const content = loadedContent(column, row[name], `rows[${index}].${name}`);
      const same = JSON.stringify(content) === JSON.stringify(storedContent(column, item?.fields ?? []));
      return same ? [] : [toField(column, content)];
    });
    if (item) {
      unmatched.delete(item);
      update.push(...differing.map((field) => ({ ...field, row_id: item.id })));
    } else create.push(differing);
  }
  return { remove: [...unmatched].map((item) => item.id), update, create };
}
