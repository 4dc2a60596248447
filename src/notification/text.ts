const CUT_MARK = "… [cut]";

/** Shortens `text` to `limit` UTF-16 units, visibly, and never through a surrogate pair or an HTML entity. */
export function cut(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return text.slice(0, limit - CUT_MARK.length).replace(/[\uD800-\uDBFF]$|&[a-z]{0,3}$/, "") + CUT_MARK;
}

export function oneLine(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ").trim();
}
