import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Lane } from "../../../src/delivery/lanes/lane.ts";
import { NEW_LANE } from "../../../src/delivery/lanes/state.ts";
import { whereToLook } from "../../../src/delivery/lines/prober.ts";
import { share } from "../../../src/delivery/lines/share.ts";
import { takeTurns } from "../../../src/delivery/lines/turns.ts";

describe("share", () => {
  const claim = (had, wants) => ({ had, wants });

  test.each([
    [10, [claim(0, 99), claim(0, 99), claim(0, 99)], [4, 3, 3]],
    [10, [claim(0, 2), claim(0, 99)], [2, 8]],
    [10, [claim(8, 99), claim(0, 99)], [1, 9]],
    [-1, [claim(0, 5)], [0]],
  ])("%i among %j", (total, claims, parts) => {
    expect(share(total, claims)).toEqual(parts);
  });

  test("gives out all that is wanted, and leaves nobody who wants more two behind one who got any", () => {
    const claims = fc.array(fc.record({ had: fc.nat(50), wants: fc.nat(50) }), { maxLength: 8 });
    const sum = (numbers) => numbers.reduce((all, one) => all + one, 0);
    const property = fc.property(fc.nat(200), claims, (total, claims) => {
      const after = share(total, claims).map((part, index) => ({ ...claims[index], part }));
      expect(sum(after.map(({ part }) => part))).toBe(Math.min(total, sum(claims.map(({ wants }) => wants))));
      for (const wanting of after.filter(({ part, wants }) => part < wants))
        for (const { had, part } of after.filter(({ part }) => part > 0))
          expect(had + part).toBeLessThanOrEqual(wanting.had + wanting.part + 1);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe("takeTurns", () => {
  const mail = () => new Lane("email", { spacingMs: 500 }, { batchSize: 100, calls: 2 });
  const line = (lane, tenant = "", rank = 1) => ({ lane, tenant, rank });
  const usual = { probes: [], ready: [], rows: 10_000, calls: 1000, remainingMs: 50_000, aheadMs: 2000, now: 0 };
  const rowsFrom = (lines, more) => {
    const { fronts } = takeTurns({ ...usual, lastTenant: () => null, lines, ...more });
    return lines.map((one) => fronts.get(one) ?? 0);
  };

  test("claims what a lane can send in the next two seconds, less what it has ready", () => {
    const only = line(mail());
    expect(rowsFrom([only])).toEqual([400]);
    expect(rowsFrom([only], { ready: Array(150).fill({ line: only, bytes: 100 }) })).toEqual([250]);
  });

  test("takes only from a lane's most urgent lines, whose room no less urgent send uses up", () => {
    const lane = mail();
    const [low, high] = [line(lane, "", 2), line(lane, "", 0)];
    expect(rowsFrom([low, high], { ready: Array(400).fill({ line: low, bytes: 100 }) })).toEqual([0, 400]);
  });

  test("goes round the tenants, from the one after the last", () => {
    const lane = mail();
    const lines = ["a", "b", "c"].map((tenant) => line(lane, tenant));
    expect(rowsFrom(lines, { rows: 4 })).toEqual([2, 1, 1]);
    expect(rowsFrom(lines, { rows: 5, lastTenant: () => "b" })).toEqual([2, 1, 2]);
  });

  test("counts a host's hundred tenants as one beside another host", () => {
    const tenants = Array.from({ length: 100 }, (_, n) => line(new Lane(`webhook:a#S@${n}`, { host: "webhook:a" })));
    expect(rowsFrom([...tenants, line(new Lane("webhook:b", {}))], { rows: 10 }).at(-1)).toBe(5);
  });

  test("counts a hundred hosts as one beside e-mail", () => {
    const hosts = Array.from({ length: 100 }, (_, index) => line(new Lane(`webhook:host${index}`, {})));
    const [ofMail, ...ofHosts] = rowsFrom([line(mail()), ...hosts], { rows: 100 });
    expect([ofMail, ofHosts.filter(Boolean).length]).toEqual([50, 50]);
  });

  test("claims no more than the run's calls can send", () => {
    expect(rowsFrom([line(new Lane("webhook:host", {}))], { calls: 3 })).toEqual([3]);
  });
});

test("probes come from the back, from in between and from the front, by turns", () => {
  const places = [0, 1, 2, 3, 4].map((probes) => whereToLook({ of: { state: { ...NEW_LANE, probes } }, among: 1 }));
  expect(places.map(({ fromBack, along }) => Math.round(100 * (fromBack ? 1 - along : along)))).toEqual([
    100, 38, 0, 100, 24,
  ]);
});
