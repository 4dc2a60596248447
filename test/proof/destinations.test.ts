// The destination parsers and the URL guard are pure functions: nothing here makes a request.

import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InvalidInput } from "../../src/input/invalid-input.ts";
import {
  emailDestination,
  parseDestination,
  slackDestination,
  webhookDestination,
} from "../../src/notification/destination.ts";
import { findUrlProblem } from "../../src/notification/url-guard.ts";
import { attempt } from "../schedule/refusal.ts";

fc.configureGlobal({ seed: 4021, numRuns: 300 });

const KINDS = [
  [
    slackDestination,
    { type: "slack", channel: "C0123", token: "ACME", thread_ts: "1.200000", blocks: [{ type: "divider" }] },
  ],
  [slackDestination, { type: "slack", webhook: "OPS" }],
  [emailDestination, { type: "email", to: ["Ada <ada@example.com>"], from: "b@example.com", headers: { "X-A": "b" } }],
  [webhookDestination, { type: "webhook", url: "https://example.com/a?b=c", secret: "ACME", event: "a.b" }],
];

const awkward = fc.constantFrom(...'\r\n\0\t "<>@,;.:/\\#[]%', "\ud800", "\u2028", "é");
const spliced = (text) =>
  fc
    .tuple(fc.nat(text.length), fc.nat(3), fc.string({ unit: awkward, maxLength: 3 }))
    .map(([at, cut, insert]) => text.slice(0, at) + insert + text.slice(at + cut));
/** Up to the size of a whole row, and in the shapes that make a careless pattern backtrack. */
const huge = fc
  .tuple(fc.constantFrom("", '"', "a@"), fc.constantFrom("a", "a.", " ", "<", "1"), fc.constantFrom(90, 300, 120_000))
  .map(([start, unit, times]) => `${start}${unit.repeat(times)}>`);

describe.each(KINDS.map(([schema, valid]) => [valid.type, schema, valid]))("a %s destination", (_, schema, valid) => {
  const parse = (entry) => attempt(() => parseDestination(schema, entry, "channels[0]"));
  const damaged = fc.constantFrom(...Object.keys(valid), "__proto__", "other").chain((field) => {
    const text = fc.oneof(spliced(String(valid[field])), huge);
    return fc
      .oneof(text, fc.array(text, { maxLength: 2 }), fc.jsonValue())
      .map((value) => ({ ...valid, [field]: value }));
  });

  test("is read, or refused in a short message that names the field", () => {
    expect(parse(valid)).toEqual(valid);
    fc.assert(
      fc.property(fc.oneof(damaged, fc.dictionary(fc.string(), fc.jsonValue())), (entry) => {
        const result = parse(entry);
        if (result instanceof InvalidInput) expect(result.message).toMatch(/^channels\[0\].{1,250}$/s);
        else expect(parse(result)).toEqual(result);
      }),
    );
  });

  test("lets no line break into anything that becomes a header or a name", () => {
    fc.assert(
      fc.property(damaged, (entry) => {
        const result = parse(entry);
        if (result instanceof InvalidInput) return;
        const { to, from, headers = {}, channel, token, webhook, secret, event } = result;
        const texts = [to, from, Object.entries(headers), channel, token, webhook, secret, event];
        expect(texts.flat(3).join("")).not.toMatch(/[\r\n\0]/);
      }),
    );
  });
});

describe("the URL guard", () => {
  const problem = (url, hosts) => findUrlProblem(new URL(url), hosts);
  const byte = fc.nat(255);
  const from = (...ranges) => fc.tuple(...ranges.map(([min, max = min]) => fc.integer({ min, max })));
  const privateAddress = fc
    .tuple(
      fc.oneof(
        from([10], [0, 255]),
        from([127], [0, 255]),
        from([172], [16, 31]),
        from([192], [168]),
        from([169], [254]),
      ),
      byte,
      byte,
    )
    .map((parts) => parts.flat());

  test("answers for any URL that parses", () => {
    const urls = fc.oneof(fc.webUrl(), spliced("https://a.example.com:8443/b"), spliced("https://[2606:4700::1]/"));
    fc.assert(
      fc.property(urls.filter(URL.canParse), fc.constantFrom(undefined, ["a.example.com"]), (url, hosts) => {
        expect(problem(url, hosts) ?? "allowed").toMatch(/^allowed$|WEBHOOK_ALLOWED_HOSTS$|IP address$/);
      }),
    );
  });

  test("refuses a private address however it is spelled", () => {
    fc.assert(
      fc.property(privateAddress, (bytes) => {
        const dotted = bytes.join(".");
        const number = bytes.reduce((sum, part) => sum * 256 + part);
        const octal = bytes.map((part) => `0${part.toString(8)}`).join(".");
        const inIpv6 = ["::ffff:", "64:ff9b::", "::"].map((prefix) => `[${prefix}${dotted}]`);
        for (const host of [dotted, `${dotted}.`, number, `0x${number.toString(16)}`, octal, ...inIpv6]) {
          expect(problem(`https://${host}/`), String(host)).toContain("public host");
        }
      }),
    );
  });

  test("refuses a local name in any case, and allows a public one over HTTPS alone", () => {
    const local = fc.mixedCase(fc.constantFrom("localhost", "local", "internal", "home.arpa"));
    fc.assert(
      fc.property(fc.stringMatching(/^[a-z]{1,12}$/), local, fc.constantFrom("", ".", ".."), (label, suffix, end) => {
        expect(problem(`https://${label}.${suffix}${end}/`)).toContain("public host");
        expect(problem(`https://${label}${end}/`)).toContain("public host");
        expect(problem(`https://${label}.example.com/`)).toBeUndefined();
        expect(problem(`http://${label}.example.com/`)).toContain("https");
      }),
    );
  });

  test("with a list, allows no host that merely resembles a listed one", () => {
    fc.assert(
      fc.property(fc.stringMatching(/^[a-z]{1,12}$/), (label) => {
        const listed = "hooks.example.com";
        expect(problem(`http://${listed}/${label}`, [listed])).toBeUndefined();
        for (const host of [
          `${label}${listed}`,
          `${label}.${listed}`,
          `${listed}.${label}`,
          `${listed}@${label}.com`,
        ]) {
          expect(problem(`https://${host}/`, [listed])).toContain("not in");
        }
      }),
    );
  });
});
