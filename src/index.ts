import { createEntrypoint } from "./entrypoint.ts";
import { createWorker } from "./worker.ts";

export default createWorker();

/** For other Workers, by service binding. */
export const Notifications = createEntrypoint();

export { createWorker };
