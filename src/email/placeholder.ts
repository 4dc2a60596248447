// Finds `{{unsubscribe_url}}` in an e-mail. Whoever has the link can unsubscribe its reader, and a mail may quote what
// other users wrote. So it is filled in only where it is a whole URL, and never where it could be part of another.

const OPEN = String.raw`(?:\{|%7B|&#0*123;|&#x0*7B;|&lbrace;|&lcub;)`;
const CLOSE = String.raw`(?:\}|%7D|&#0*125;|&#x0*7D;|&rbrace;|&rcub;)`;
const SPACE = String.raw`(?:\s|%20|%C2%A0|&nbsp;){0,4}`;
const NAME = String.raw`unsubscribe(?:\\?_|%5F|&#0*95;|&#x0*5F;|&lowbar;)url`;
/** As renderers and editors write it: encoded, spaced, with a third brace, or after a scheme that they have added. */
const PLACEHOLDER = `(?:https?://)?${OPEN}{2,3}${SPACE}${NAME}${SPACE}${CLOSE}{2,3}`;

const ANYWHERE = new RegExp(PLACEHOLDER, "i");
const WHOLE_VALUE = new RegExp(String.raw`^(["']?)${SPACE}${PLACEHOLDER}${SPACE}\1$`, "i");
/** A URL, a host with a path, or an address, with all that a mail program could take to be part of it. */
const OTHER_LINK = String.raw`(?:<|&lt;)[a-z]{2,10}:(?:(?!&gt;)[^<>\n])*|(?:\/\/|www\.|mailto:|[\p{L}\p{N}](?:\.\p{L}{2,24}|\.\d{1,3})[/?#:@])\S*`;
const IN_TEXT = new RegExp(`(${PLACEHOLDER})|${OTHER_LINK}`, "giu");

/** Each part may run to the end of the text, so that no unclosed one is read twice. */
const MARKUP = /(<style\b[\s\S]*?(?:<\/style|$)|<[a-z](?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?)/i;
const ATTRIBUTE = /([^\s=]+)(?:(\s*=\s*)("[^"]*"?|'[^']*'?|[^\s>]*))?/g;

export function fillText(text: string, url: string): string {
  if (!ANYWHERE.test(text)) return text;
  return text.replace(IN_TEXT, (match, placeholder) => (placeholder ? url : match));
}

export function fillHtml(html: string, url: string): string {
  if (!ANYWHERE.test(html)) return html;
  const parts = html.split(MARKUP);
  return parts.map((part, index) => (index % 2 === 0 ? fillText(part, url) : fillTag(part, url))).join("");
}

function fillTag(tag: string, url: string): string {
  if (!ANYWHERE.test(tag)) return tag;
  return tag.replace(ATTRIBUTE, (match, name: string, equals: string, value = "") =>
    /^href$/i.test(name) && WHOLE_VALUE.test(value) ? `${name}${equals}"${url}"` : match,
  );
}
