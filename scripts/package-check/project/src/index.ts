import { createWorker } from "duebell";

export default createWorker();
