import { createWorker } from "../../src/worker.ts";

export default createWorker();
