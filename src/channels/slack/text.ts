/** Disarms mentions and links: these three are all the characters that Slack reads as control sequences. */
export function escapeSlack(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}
