// The list of operations. definition.ts says what an entry is, and what is made from them.

import { actionOperations } from "./actions.ts";
import { deadLetterOperations } from "./dead-letters.ts";
import type { AnyDefinition } from "./definition.ts";
import { deliveryOperations } from "./deliveries.ts";
import { laneOperations } from "./lanes.ts";
import { notificationOperations } from "./notifications.ts";
import { occurrenceOperations } from "./occurrences.ts";
import { previewOperations } from "./preview.ts";
import { schedulingOperations } from "./scheduling.ts";
import { selectionOperations } from "./selections.ts";
import { suppressionOperations } from "./suppressions.ts";
import { tenantOperations } from "./tenants.ts";
import { upcomingOperations } from "./upcoming.ts";
import { userOperations } from "./users.ts";

/**
 * `Custom` is the entries of the app's own channels. A group whose types depend on that is a function. This is not
 * inferred from the list, since the types that are published would then lose each entry's comment.
 */
export type Operations<Custom = never> = ReturnType<typeof schedulingOperations<Custom>> &
  ReturnType<typeof notificationOperations<Custom>> &
  typeof selectionOperations &
  typeof upcomingOperations &
  ReturnType<typeof occurrenceOperations<Custom>> &
  ReturnType<typeof deliveryOperations<Custom>> &
  ReturnType<typeof deadLetterOperations<Custom>> &
  typeof laneOperations &
  typeof suppressionOperations &
  ReturnType<typeof userOperations<Custom>> &
  typeof tenantOperations &
  typeof actionOperations &
  typeof previewOperations;

export const OPERATIONS: Operations<unknown> = {
  ...schedulingOperations(),
  ...notificationOperations(),
  ...selectionOperations,
  ...upcomingOperations,
  ...occurrenceOperations(),
  ...deliveryOperations(),
  ...deadLetterOperations(),
  ...laneOperations,
  ...suppressionOperations,
  ...userOperations(),
  ...tenantOperations,
  ...actionOperations,
  ...previewOperations,
};

export type OperationName = keyof Operations;

export const ENTRIES = Object.entries(OPERATIONS) as [OperationName, AnyDefinition][];
