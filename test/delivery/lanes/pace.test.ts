import { expect, test } from "vitest";
import { delivered, failed, throttled } from "../../../src/channels/outcome.ts";
import { afterAnswer, FIRST_PACE, pauseAfterThrottle, requestsIn } from "../../../src/delivery/lanes/pace.ts";
import { NOW } from "../../support/lanes.ts";

function widths(...answers) {
  let pace = FIRST_PACE;
  return answers.map(([outcome, ms = 100]) => {
    pace = afterAnswer(pace, outcome, ms);
    return pace.width;
  });
}

test("a lane widens from one request to three and six as it answers, and a timeout takes it back to one", () => {
  const answers = [[delivered()], [failed("retryable", "http_404")], [delivered()], [failed("lane", "timeout")]];
  expect(widths(...answers)).toEqual([3, 6, 6, 1]);
});

test("a very slow lane stops at four", () => {
  expect(widths([delivered(), 5000], [delivered(), 5000])).toEqual([3, 4]);
});

test("429s are counted while they come in a row", () => {
  const twice = afterAnswer(afterAnswer(FIRST_PACE, throttled(), 1), throttled(), 1);
  expect([twice.throttles, afterAnswer(twice, delivered(), 1).throttles]).toEqual([2, 0]);
});

test.each([
  [{ spacingMs: 100 }, 1, 1000],
  [{ spacingMs: 100 }, 3, 60_000],
  [{}, 2, undefined],
  [{}, 3, 1000],
  [{}, 9, 60_000],
])("a lane %j with %i 429s in a row, each asking for a second, pauses for %s ms", (spec, throttles, ms) => {
  expect(pauseAfterThrottle(spec, { throttles }, 1000, NOW)).toBe(ms && NOW + ms);
});

test.each([
  [{}, 0, Infinity],
  [{}, 1500, 40],
  [{ spacingMs: 1000 }, 100, 10],
  [{ spacingMs: 1000, serial: true }, 2000, 5],
])("a lane %j at %i ms starts %s requests in ten seconds", (spec, latencyMs, requests) => {
  expect(requestsIn(10_000, spec, latencyMs)).toBe(requests);
});
