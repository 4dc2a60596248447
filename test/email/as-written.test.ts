import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { createWorld, email, T0 } from "../support/world.ts";

async function send(fields) {
  const world = await createWorld();
  await createClient(world.db).schedule({ title: "Hi", channels: [{ ...email(), ...fields }], next_fire_at: T0 });
  await world.tick();
  return world.resend.emails[0];
}

const HI = { filename: "a.txt", content: "aGk=" };
const BYTES = new TextEncoder().encode("xhi").subarray(1);

test.each([
  [{ content: "data:text/plain;charset=utf-8;base64,aGk=" }, { content_type: "text/plain;charset=utf-8" }],
  [{ path: "data:;base64,aGk%3D" }, {}],
  [{ content: "data:text/csv,h%69", content_type: "text/x" }, { content_type: "text/x" }],
  [{ content: BYTES }, {}],
  [{ content: BYTES, encoding: "utf8" }, {}],
  [{ content: "data:video/webm;codecs=vp8,opus;base64,aGk=" }, { content_type: "video/webm;codecs=vp8,opus" }],
  [{ content: "data:text/plain; base64,aGk=" }, { content_type: "text/plain" }],
  [{ content: "_-8", encoding: "base64url" }, { content: "/+8=" }],
  [{ content: BYTES.slice().buffer }, {}],
  [{ content: { type: "Buffer", data: [104, 105] } }, {}],
  [{ content: "hi", encoding: "utf-8" }, {}],
  [
    { content: "aGk=", encoding: "base64", contentType: "image/png", cid: "<logo>" },
    { content_type: "image/png", content_id: "logo" },
  ],
  [
    { content: "aGk=", type: "image/png", disposition: "inline", contentId: "cid:logo" },
    { content_type: "image/png", content_id: "logo" },
  ],
  [{ filename: "C:\\reports\\a.txt", text: "hi" }, {}],
  [{ content: "_-".repeat(16) }, { content: "/+".repeat(16) }],
  [{ text: "" }, { content: "Cg==" }],
  [{ content: "data:text/csv;base64," }, { content: "Cg==", content_type: "text/csv" }],
])("the attachment %j is sent", async (given, sent) => {
  expect((await send({ attachments: [{ filename: "a.txt", ...given }] })).attachments).toEqual([{ ...HI, ...sent }]);
});

test.each([
  [{ "X-A": 1, "X-B": null }],
  [{ " X-A: ": " 1 " }],
  [[{ name: "X-A", value: "1" }]],
  [[["X-A", "1"]]],
  [new Map([["X-A", "1"]])],
])("the headers %j are sent", async (headers) => {
  expect((await send({ headers })).headers).toEqual({ "X-A": "1" });
});

test("a folded header is put on one line, and one attachment needs no list", async () => {
  const sent = await send({ headers: { References: "<a>\r\n <b>" }, attachments: HI });
  expect(sent).toMatchObject({ headers: { References: "<a> <b>" }, attachments: [HI] });
});

test.each([
  ...["Content-Type", "content-transfer-encoding", "MIME-Version", "From", "bcc", "Subject", "Reply-To"].map((name) => [
    { headers: { [name]: "x" } },
    `headers.${name}: is a header that the mail itself sets`,
  ]),
  [{ headers: { "X-A": "a\r\nBcc: b@example.com" } }, "headers.X-A: must be text on one line"],
  [{ attachments: [{ filename: "a.txt", content: "plain words" }] }, "for text, use the field text"],
  [{ attachments: [{ filename: "a.txt", content: "6869", encoding: "hex" }] }, "encoding"],
  [{ attachments: [{ filename: "a.txt" }] }, "give one of"],
])("%j is refused by name", async (fields, message) => {
  await expect(send(fields)).rejects.toThrow(message);
});

test("a list of words is not taken for wrapped base64", async () => {
  await expect(send({ attachments: [{ filename: "a.csv", content: "name\nAda\nBob\nCy\n" }] })).rejects.toThrow(
    "base64",
  );
});
