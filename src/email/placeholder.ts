// Finds `{{unsubscribe_url}}` in an e-mail. Whoever has the link can unsubscribe its reader, and a mail may quote what
// other users wrote. So it is filled in only where it is a whole URL, and never where it could be part of another.

const OPEN = String.raw`(?:\{|%7B|&#0*123;|&#x0*7B;|&lbrace;|&lcub;)`;
const CLOSE = String.raw`(?:\}|%7D|&#0*125;|&#x0*7D;|&rbrace;|&rcub;)`;
const SPACE = String.raw`(?:\s|%20|%C2%A0|&nbsp;){0,4}`;
const NAME = String.raw`unsubscribe(?:\\?_|%5F|&#0*95;|&#x0*5F;|&lowbar;)url`;
/** As renderers and editors write it: encoded, spaced, with a third brace, or after a scheme that they have added. */
const PLACEHOLDER = `(?:https?://)?${OPEN}{2,3}${SPACE}${NAME}${SPACE}${CLOSE}{2,3}`;

const ANYWHERE = new RegExp(PLACEHOLDER, "i");
/** A query or a fragment is kept. Anything else, such as a slash that an editor has added, would break the link. */
const WHOLE_HREF = new RegExp(`^${SPACE}${PLACEHOLDER}(?:/?([?#].*))?`, "is");
/** The query ends before the punctuation of its sentence. */
const WITH_QUERY = new RegExp(String.raw`${PLACEHOLDER}(?:/?[?#][\w%&;=+.~#/-]*[\w=])?`, "gi");
/** Mail programs take these for one URL, spaces and all. */
const BRACKETED_URL = String.raw`(?:<|&lt;)[a-z]{2,10}:(?:(?!&gt;)[^<>\n])*`;
const WORD_END = String.raw`[ \t\r\n\u00a0\u3000]|&nbsp;`;
/** A word may be a URL once it has one of these after a dot, a colon or an entity. */
const PATH_START = String.raw`[/\\?#]|&(?:b?sol|quest|num);`;
const TOKEN = new RegExp(`(${PLACEHOLDER})|${BRACKETED_URL}|(${WORD_END})|(${PATH_START})|[.:&]`, "gi");

/** Each part may run to the end of the text, so that no unclosed one is read twice. */
const MARKUP = /(<style\b[\s\S]*?(?:<\/style|$)|<\/?[a-z](?:=\s*"[^"]*"?|=\s*'[^']*'?|[^>])*>?)/i;
const BLOCK_TAG = /^<\/?(?:br|hr|p|div|center|blockquote|section|footer|body|li|td|th|h\d)\b/i;
const ATTRIBUTE = new RegExp(String.raw`([^\s=]+)(?:(\s*=\s*)("[^"]*"?|'[^']*'?|(?:${PLACEHOLDER})?[^\s>]*))?`, "gi");

/** A link is far longer than its placeholder, so thousands of them would make a mail too large to store. */
const MOST_LINKS = 100;

/** Gives the link, or nothing if the placeholder is to stay as it is. */
type Link = () => string | undefined;

export const fillText = (text: string, url: string) => fillLast(text, url, (link) => textFiller(link)(text));

export const fillHtml = (html: string, url: string) => fillLast(html, url, (link) => fillParts(html, link));

/** For a message that has no link. Taking it out of another URL gives nothing away, so it is removed everywhere. */
export function removePlaceholder(text: string): string {
  return ANYWHERE.test(text) ? text.replace(WITH_QUERY, "").trimEnd() : text;
}

/** The sender's own link is nearly always in the footer, so it is the last ones that are filled. */
function fillLast(text: string, url: string, fill: (link: Link) => string): string {
  if (!ANYWHERE.test(text)) return text;
  let left = 0;
  fill(() => void left++);
  return fill(() => (left-- > MOST_LINKS ? undefined : url));
}

/** Gives a function that fills the pieces of one text in order. A word can go on from one piece to the next. */
function textFiller(link: Link): (piece: string) => string {
  let word: "plain" | "host" | "url" = "plain";
  return (piece) =>
    piece.replace(TOKEN, (match, placeholder, wordEnd, pathStart) => {
      if (placeholder) return (word !== "url" && link()) || match;
      if (wordEnd) word = "plain";
      else if (word === "plain") word = pathStart ? "plain" : "host";
      else if (pathStart) word = "url";
      return match;
    });
}

function fillParts(html: string, link: Link): string {
  const fillPiece = textFiller(link);
  const parts = html.split(MARKUP).map((part, index) => {
    if (index % 2 === 0) return fillPiece(part);
    if (BLOCK_TAG.test(part)) fillPiece(" ");
    return ANYWHERE.test(part) ? fillTag(part, link) : part;
  });
  return parts.join("");
}

function fillTag(tag: string, link: Link): string {
  return tag.replace(ATTRIBUTE, (match, name: string, equals: string, value = "") => {
    const [whole, query = ""] = WHOLE_HREF.exec(value.replace(/^(["'])(.*?)\1?$/s, "$2")) ?? [];
    const url = /^href$/i.test(name) && whole && link();
    return url ? `${name}${equals}"${url}${query.trimEnd().replaceAll('"', "&quot;")}"` : match;
  });
}
