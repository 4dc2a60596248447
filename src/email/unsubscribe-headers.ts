import { fillText } from "./placeholder.ts";

const LIST = /^list-unsubscribe$/i;
const POST = /^list-unsubscribe-post$/i;
/** RFC 2369 puts each URL in angle brackets, which people often leave out. */
const ENTRY = /<([^<>]*)>|\b((?:https?|mailto):[^\s,<>]+)/gi;

/** Adds RFC 8058's headers. The row's own ways to unsubscribe follow `url`, since a mail program takes the first that it can. */
export function withUnsubscribeHeaders(headers: Record<string, string>, url: string): Record<string, string> {
  const given = Object.entries(headers);
  const ownUrls = given
    .flatMap(([name, value]) => (LIST.test(name) ? [...value.matchAll(ENTRY)] : []))
    .map(([, bracketed, bare]) => fillText((bracketed ?? bare ?? "").trim(), url))
    .filter((own) => own && !own.startsWith(url));
  return {
    ...Object.fromEntries(given.filter(([name]) => !LIST.test(name) && !POST.test(name))),
    "List-Unsubscribe": [url, ...new Set(ownUrls)].map((one) => `<${one}>`).join(", "),
    "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
  };
}
