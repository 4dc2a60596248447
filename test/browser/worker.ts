import { createWorker } from "../../src/worker.ts";

export default createWorker({
  jobs: [
    { name: "daily-digest", schedule: "0 8 * * *", run() {} },
    { name: "sync-calendars", schedule: "every 1m", run() {} },
  ],
});
