import { createWorker } from "../../src/worker.ts";

const plain = createWorker({
  jobs: [
    { name: "daily-digest", schedule: "0 8 * * *", run() {} },
    { name: "sync-calendars", schedule: "every 1m", run() {} },
  ],
});

/** The console of an app that has a login of its own, in the cookie `role`. */
const staffed = createWorker({
  basePath: "/_duebell",
  authorize(request) {
    const role = /role=(\w+)/.exec(request.headers.get("cookie") ?? "")?.[1];
    return role ? { name: `the-${role}-on-call@a-long-domain.example.com`, role } : null;
  },
});

export default { ...staffed.wrap(plain), scheduled: plain.scheduled };
