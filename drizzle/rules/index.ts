// The triggers, and the views. `npm run migration` writes them all at the end of the newest
// migration, and drops the earlier ones at its start.
//
// Remote migrations pass through a splitter of their own. To get through it whole, a trigger spells BEGIN and END in
// capitals and branches with iif(), comments hold no quote marks, and lines have LF ends. No trigger may be on a view,
// since an export lists triggers before views and could then not be imported.

import { FORMAT } from "../runs.ts";
import { CALENDAR } from "./calendar.ts";
import { CHECKS } from "./checks.ts";
import { DELETIONS } from "./deletions.ts";
import { DIGESTS } from "./digests.ts";
import { EDITS } from "./edits.ts";
import { LANES } from "./lanes.ts";
import { SENDS } from "./sends.ts";
import { SUPPRESSIONS } from "./suppressions.ts";
import { VIEWS } from "./views.ts";

/** Every run starts by taking a lease, so this keeps code from sending rows whose format it does not know. */
const FORMAT_CHECK = `CREATE TRIGGER duebell_check_format BEFORE INSERT ON duebell_leases WHEN NEW.format IS NOT ${FORMAT}
BEGIN
  SELECT RAISE(ABORT, 'the database has been migrated for another release of duebell. Deploy that release');
END`;

export const RULES = [
  ...VIEWS,
  ...CHECKS,
  ...EDITS,
  ...CALENDAR,
  ...DELETIONS,
  ...DIGESTS,
  ...SENDS,
  ...LANES,
  ...SUPPRESSIONS,
  FORMAT_CHECK,
];

export function nameOfRule(rule: string): string {
  return rule.split(/\s/, 3)[2] ?? "";
}
