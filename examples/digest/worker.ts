import { createWorker } from "duebell";

export const duebell = createWorker();
