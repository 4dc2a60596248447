export type Topic = "dead_letters" | "holds" | "backlog" | "failures" | "jobs";

/** What an alert says. It quotes no notification's text or address, and no error but by its code. */
export interface Alert {
  topic: Topic;
  change: "began" | "cleared";
  title: string;
  lines: string[];
}

const MAX_LINES = 10;

export function bodyOf({ lines }: Alert): string {
  const more = lines.length > MAX_LINES ? [`And ${lines.length - MAX_LINES} more.`] : [];
  return [...lines.slice(0, MAX_LINES), ...more].join("\n");
}
