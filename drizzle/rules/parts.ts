import { OWNER_COLUMNS } from "../notifications.ts";

/** The columns whose change is an edit. */
export const EDITABLE = [...OWNER_COLUMNS, "occurrence_at"].join(", ");

/** A condition. The queue raises the revision in each of its own writes, so any other write is an owner's. */
export const BY_OWNER = "NEW.revision = OLD.revision";

export const NOW = "(SELECT now FROM duebell_clock)";

/** The recipients in a row's `channels` as they were typed, with commas between. A search for one goes by these. */
export const addressesIn = (channels: string) =>
  `(SELECT group_concat(substr(atom, 1, 320), ', ') FROM json_tree(iif(json_valid(${channels}), ${channels}, '[]'))
    WHERE type = 'text' AND substr(rtrim(fullkey, '[0123456789]'), instr(fullkey, '.')) IN ('.to', '.cc', '.bcc', '.channel', '.url'))`;

/** A dead letter's causes. One that died of anything but failed sends has the one that its own columns give. */
export const CAUSES_OF_ROW =
  "coalesce(causes, json_array(json_object('code', error_code, 'lane', error_lane, 'message', last_error)))";
