import { OWNER_COLUMNS } from "../notifications.ts";

/** The columns whose change is an edit. */
export const EDITABLE = [...OWNER_COLUMNS, "occurrence_at"].join(", ");

/** A condition. The queue raises the revision in each of its own writes, so any other write is an owner's. */
export const BY_OWNER = "NEW.revision = OLD.revision";

export const NOW = "(SELECT now FROM duebell_clock)";
