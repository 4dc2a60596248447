import { env } from "cloudflare:workers";
import { createWorker } from "duebell";
import { createTestQueue } from "duebell/testing";
import { expect, test } from "vitest";

test.each([{}, { cronSecond: 59 }, { settings: { POLL_INTERVAL_MS: 1000 } }])(
  "a test queue stays healthy through quiet hours, with %j",
  async (options) => {
    const queue = await createTestQueue(createWorker(), env, options);
    for (const duration of ["30m", "90s", "3h", "2d"]) {
      await queue.advance(duration);
      expect(await (await queue.fetch("/health")).json()).toMatchObject({ status: "ok" });
    }
  },
);
