import { expect, test } from "vitest";
import { readMailbox } from "../../src/notification/mailbox.ts";

test.each([
  "ada@example.com",
  "Ada.L+x@Example.COM",
  "o'brien@example.com",
  "a=b/c@xn--bcher-kva.example",
  "Ada L. <ada@example.com>",
  '"Lovelace, Ada" <ada@example.com>',
  '"Ada <3" <ada@example.com>',
  "Zoë 👩‍💻 <zoe@example.com>",
])("%s stays as it is", (typed) => expect(readMailbox(typed).text).toBe(typed));

test.each([
  ["ada@bücher.example", "ada@xn--bcher-kva.example"],
  ["Lovelace, Ada <ada@example.com>", '"Lovelace, Ada" <ada@example.com>'],
  ['Ada "AL" L <ada@example.com>', '"Ada \\"AL\\" L" <ada@example.com>'],
  ["[Shop] Orders: EU<ada@example.com>", '"[Shop] Orders: EU" <ada@example.com>'],
  ["ada@example.com <ada@example.com>", '"ada@example.com" <ada@example.com>'],
  ["Acme@home.io <no@example.com>", '"Acme@home.io" <no@example.com>'],
  ["Ada < ada@example.com >;", "Ada <ada@example.com>"],
  ['"Ada <ada@example.com>"', "Ada <ada@example.com>"],
  ...[
    "\ufeff ada@example.com\u00a0\r\n",
    "ada\u200b@example.com\u200e",
    "ada@example.com,",
    "ada@example.com.",
    "mailto:ada@example.com?subject=x",
    "ada@example.com (Ada)",
    "(ada@example.com)",
    "<ada@example.com>",
    "'ada@example.com'",
    "“ada@example.com”",
    "ａｄａ＠example.com",
  ].map((typed) => [typed, "ada@example.com"]),
])("%j is cleaned", (typed, clean) => expect(readMailbox(typed).text).toBe(clean));

test.each([
  ...["", "ada", "ada@", "@example.com", "a@b@example.com", "a b@example.com"].map((typed) => [
    typed,
    /must be an e-mail address/,
  ]),
  ["ada@example,com", /must be an e-mail address/],
  ...["ada@example..com", "a..b@example.com", ".a@example.com", "a.@example.com"].map((typed) => [typed, /full stop/]),
  ["Ada <ada@example.com", /must be an e-mail address/],
  ["ada@example", /whole domain/],
  ["ada@-example.com", /whole domain/],
  ["ada@example.com/path", /whole domain/],
  ["ada@192.0.2.1", /whole domain/],
  ["adä@example.com", /not ASCII/],
  ["ada@example.com, bob@example.com", /several/],
  ["ada@example.com; Bob <bob@example.com>", /several/],
  ["Ada <ada@example.com>, Bob <bob@example.com>", /several/],
  ["Ada\r\nBcc: x <ada@example.com>", /one line/],
])("%j is refused", (typed, cause) => expect(readMailbox(typed).problem).toMatch(cause));
