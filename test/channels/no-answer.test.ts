import { expect, test } from "vitest";
import { email, hang, hook, slack } from "../support/world.ts";
import { fateAfter } from "./answers.ts";

test.each([[hook()], [slack()], [email()]])("a timeout aborts the request and is retried: %j", async (destination) => {
  let aborted = false;
  const answer = (request) => hang(request).finally(() => (aborted = true));
  expect(await fateAfter(destination, answer)).toBe("retried timeout");
  expect(aborted).toBe(true);
});

test.each([[hook()], [slack()], [email()]])("a lost connection is retried: %j", async (destination) => {
  expect(await fateAfter(destination, () => Promise.reject(new Error("Network connection lost")))).toBe(
    "retried network",
  );
});
