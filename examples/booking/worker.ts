import { createWorker } from "duebell";
import { onOutcome } from "./status.ts";

export const duebell = createWorker({ onOutcome });
