import { InvalidInput } from "../../input/invalid-input.ts";
import { parseInput } from "../../notification/parse-input.ts";
import type { Selection } from "../../store/notifications/edit.ts";
import { selector } from "./schemas.ts";

/** The notifications that match every field given. An id covers a series' pending leftovers too. */
export type Selector = Selection & ({ id: string } | { tag: string } | { user_id: string } | { tenant: string });

export function toSelection(input: unknown): Selection {
  const selection = parseInput(selector, input, "filter");
  refuseUndefined(selection);
  if (Object.keys(selection).length === 0) {
    throw new InvalidInput(
      "filter",
      "give an id, a tag, a user_id or a tenant; with none, it would cover every notification",
    );
  }
  return selection;
}

/** To ignore `{ user_id: undefined }` would be to select everybody's notifications. */
export function refuseUndefined(selection: object): void {
  const [field] = Object.entries(selection).find(([, value]) => value === undefined) ?? [];
  if (field) throw new InvalidInput(field, "is undefined; give text, or leave the field out");
}
