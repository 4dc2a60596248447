import { describe, expect, test } from "vitest";
import { fillHtml, fillText, removePlaceholder } from "../../src/email/placeholder.ts";
import { unsubscribeLink } from "../../src/testing/providers/resend/events.ts";
import { listeningWorld } from "../support/feedback.ts";
import { email, hook, slack } from "../support/world.ts";

const P = "{{unsubscribe_url}}";

test.each([
  P,
  "{{ unsubscribe_url }}",
  "{{{unsubscribe_url}}}",
  "{{UNSUBSCRIBE_URL}}",
  "{{&nbsp;unsubscribe_url&nbsp;}}",
  "{{unsubscribe\\_url}}",
  "%7B%7Bunsubscribe_url%7D%7D",
  "%7b%7b%20unsubscribe_url%20%7d%7d",
  "&#123;&#123;unsubscribe_url&#125;&#125;",
  "&#x7B;&#x7B;unsubscribe_url&#x7D;&#x7D;",
  `http://${P}`,
])("%s becomes the link", (written) => {
  expect(fillText(`Stop: ${written}.`, "LINK")).toBe("Stop: LINK.");
  expect(fillHtml(`<a class='x' HREF = "${written}">${written}</a>`, "LINK")).toBe(
    `<a class='x' HREF = "LINK">LINK</a>`,
  );
});

test.each([
  `[Had enough?](${P})`,
  `<${P}>`,
  `Stop:${P}`,
  `配信停止：${P}`,
  `See https://example.com or ${P}`,
  `<a:\n${P}`,
])("%s is filled in text", (text) => expect(fillText(text, "LINK")).toBe(text.replace(P, "LINK")));

test.each([
  `<a href='${P}'>`,
  `<a href=${P}>`,
  `<!--[if mso]><v:roundrect href="${P}"><![endif]-->`,
  `<a title="a > b" href="${P}">`,
])("%s is filled in HTML", (html) =>
  expect(fillHtml(html, "LINK")).toBe(html.replace(/["']?\{\{.*\}\}["']?/, '"LINK"')),
);

test.each([
  [`"http://${P}/"`, "LINK"],
  ["{{ unsubscribe_url }}", "LINK"],
  [`"${P}?lang=de"`, "LINK?lang=de"],
  [`" ${P}/?lang=de&amp;utm_source=x#top "`, "LINK?lang=de&amp;utm_source=x#top"],
  [`${P}#top`, "LINK#top"],
  [`"${P}?name=O'Neil"`, "LINK?name=O'Neil"],
  [`'${P}?a=" onclick="x'`, "LINK?a=&quot; onclick=&quot;x"],
  [`"${P}?a=$&"`, "LINK?a=$&"],
])("href=%s becomes %s", (value, link) => expect(fillHtml(`<a href=${value}>`, "LINK")).toBe(`<a href="${link}">`));

test.each([
  [`Hello.\n\n${P}`, "Hello."],
  [`Stop: ${P}?lang=de&a=1. Thanks`, "Stop: . Thanks"],
  [`Had enough ${P}?`, "Had enough ?"],
  ["Stop: {{ UNSUBSCRIBE_URL }}", "Stop:"],
  ["{{name}} \n", "{{name}} \n"],
])("%j reads %j where there is no link", (text, rest) => expect(removePlaceholder(text)).toBe(rest));

describe("a body that goes to other channels too", () => {
  async function bodiesOf(row) {
    const own = [];
    const sms = { type: "sms", address: () => "1", send: (message) => void own.push(message) };
    const world = await listeningWorld({ options: { channels: [sms] } });
    await world.insert({ body: `News. ${P}?lang=de`, channels: [email(), slack(), hook(), { type: "sms" }], ...row });
    await world.tick();
    const posted = world.receiver.requests[0].body.data;
    const others = [world.slack.messages[0].text.replace("Hello\n", ""), posted.body, own[0].body];
    return { mail: world.resend.emails[0], others, items: [posted.items, own[0].items] };
  }

  test("has the link in the e-mail, and neither link nor braces elsewhere", async () => {
    const { mail, others } = await bodiesOf({ topic: "news" });
    expect([mail.text, others]).toEqual([`News. ${unsubscribeLink(mail)}?lang=de`, Array(3).fill("News.")]);
  });

  test("has none in a digest's items", async () => {
    const { items } = await bodiesOf({ topic: "news", digest: "k" });
    expect(items).toMatchObject(Array(2).fill([{ body: "News." }]));
  });

  test("is text everywhere if it has no topic", async () => {
    const { mail, others } = await bodiesOf({});
    expect([mail.text, ...others]).toEqual(Array(4).fill(`News. ${P}?lang=de`));
  });
});

test("a line break ends the URL before it", () =>
  expect(fillHtml(`https://example.com/<br>${P}`, "LINK")).toBe("https://example.com/<br>LINK"));

test("a mail that quotes it thousands of times is sent, with its own link", async () => {
  const world = await listeningWorld();
  await world.insert({ topic: "news", body: `${`${P} `.repeat(12_900)}Stop: ${P}`, channels: [email()] });
  await world.tick();
  const [{ text, headers }] = world.resend.emails;
  expect(text.endsWith(`Stop: ${headers["List-Unsubscribe"].slice(1, -1)}`)).toBe(true);
});

test.each([
  `https://other.example/?u=${P}`,
  `https://other.example/(${P})`,
  `https://other.example/?u=https://${P}`,
  `other.example/${P}`,
  `www.other.example?${P}`,
  `203.0.113.7/${P}`,
  `other.example./?u=${P}`,
  `https:&#x2F;&#x2F;other.example&#x2F;?u&#x3D;${P}`,
  `other&period;example&sol;${P}`,
  `https://other.example/?u=<strong>${P}</strong>`,
  `https://other.example/?u=\uFEFF${P}`,
  `mailto:x@other.example?body=${P}`,
  `<https://other.example/? ${P}>`,
  `&lt;https://other.example/? ${P}&gt;`,
  `<img src="https://other.example/? ${P}">`,
  `<img src="https://other.example/?> ${P}">`,
  `<a href="https://other.example/?%20%7B%7Bunsubscribe_url%7D%7D">`,
  `<a href="https://other.example/?href='${P}'">`,
  `<img src="${P}">`,
  `<style>p { background: url("https://other.example/ ${P}") }</style>`,
])("%s does not carry the link away", (text) => {
  expect(fillHtml(text, "LINK")).toBe(text);
  if (!/^<(img|a|style)/.test(text)) expect(fillText(text, "LINK")).toBe(text);
});

test.each(["<a", "<a:", '<a b="', "{", "a.bb", "<style", "%7B%20"])("a row full of %s is read in one pass", (unit) => {
  const text = `${unit.repeat(250_000 / unit.length)}`;
  expect(fillHtml(`${P} ${text}`, "LINK")).toBe(`LINK ${text}`);
  expect(fillText(`${P} ${text}`, "LINK")).toBe(`LINK ${text}`);
});

test.each([
  ["has no topic", null, {}],
  ["has a topic, where there are no links", "comments", { PUBLIC_URL: "", UNSUBSCRIBE_SECRET: "" }],
])("a comment that quotes it is text in a digest that %s", async (_, topic, settings) => {
  const world = await listeningWorld({ settings });
  await world.insert(...[`Try ${P}`, "Thanks"].map((body) => ({ digest: "k", topic, body, channels: [email()] })));
  await world.tick();
  expect(world.resend.emails).toMatchObject([{ text: expect.stringContaining(`Try ${P}`) }]);
});

test.each([
  ["each of its items", `Stop: ${P}`, undefined],
  ["the layout that prepare gives it", "Thanks", () => ({ html: `<a href="${P}">Stop</a>` })],
])("a digest is not sent with a dead link in %s", async (_, body, prepare) => {
  const world = await listeningWorld({ settings: { PUBLIC_URL: "", UNSUBSCRIBE_SECRET: "" }, options: { prepare } });
  await world.insertMany(2, () => ({ digest: "k", topic: "news", body, channels: [email()] }));
  await world.tick();
  expect(world.resend.emails).toEqual([]);
  expect(await world.deadLetters()).toMatchObject([
    { reason: "invalid", last_error: expect.stringContaining("PUBLIC_URL") },
  ]);
});

test("an encoded link in HTML goes out as the one in the header", async () => {
  const world = await listeningWorld();
  await world.insert({
    topic: "news",
    channels: [{ ...email(), html: '<a href="%7B%7Bunsubscribe_url%7D%7D">Stop</a>' }],
  });
  await world.tick();
  const [{ html, headers }] = world.resend.emails;
  expect(html).toBe(`<a href="${headers["List-Unsubscribe"].slice(1, -1)}">Stop</a>`);
});
