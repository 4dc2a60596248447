import { OWNER_COLUMNS } from "../notifications.ts";
import { NOT_NEEDED } from "../sends.ts";

/** The columns whose change is an edit. */
export const EDITABLE = [...OWNER_COLUMNS, "occurrence_at"].join(", ");

/** A condition. The queue raises the revision in each of its own writes, so any other write is an owner's. */
export const BY_OWNER = "NEW.revision = OLD.revision";

export const NOW = "(SELECT now FROM duebell_clock)";

/** The recipients in a row's `channels` as they were typed, with commas between. A search for one goes by these. */
export const addressesIn = (channels: string) =>
  `(SELECT group_concat(substr(atom, 1, 320), ', ') FROM json_tree(iif(json_valid(${channels}), ${channels}, '[]'))
    WHERE type = 'text' AND substr(rtrim(fullkey, '[0123456789]'), instr(fullkey, '.')) IN ('.to', '.cc', '.bcc', '.channel', '.url'))`;

/** A condition on a send: it is one of this row's. */
export const sendsOf = (row: string) =>
  `(notification_id, duebell_sends.occurrence_at, row_id) = (coalesce(${row}.parent_id, ${row}.id), ${row}.occurrence_at, ${row}.id)`;

/** A condition on a send: nothing more is owed to it, even in a replay. */
export const IS_SETTLED = `(state = 'delivered' OR state = 'skipped' AND duebell_sends.error_code IS '${NOT_NEEDED}')`;

/** A condition on a row: its tenant has a standing pause. An outcome event is for the app, and so goes all the same. */
export const tenantIsPaused = (row: string) =>
  `(${row}.tenant IS NOT NULL AND ${row}.event IS NULL
    AND EXISTS (SELECT 1 FROM duebell_paused_tenants WHERE spelling = ${row}.tenant AND NOT resuming))`;
