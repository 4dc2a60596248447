// drizzle-kit applies only what its journal lists, and numbers its next migration after the last there.

import { z } from "zod";
import { EXIT, Failure } from "../exit.ts";

/** From the folder of migrations. */
export const JOURNAL = "meta/_journal.json";

const journalSchema = z.looseObject({
  entries: z.array(z.looseObject({ when: z.number().optional(), version: z.string().optional() })),
});

type Journal = z.infer<typeof journalSchema>;

/** `file` is the journal's name in a message. */
export function readJournal(file: string, text: string): Journal {
  const refuse = (problem: string) => new Failure(EXIT.failed, `${file} ${problem}, so nothing was changed`);
  let journal: unknown;
  try {
    journal = JSON.parse(text.trimStart());
  } catch (error) {
    throw refuse(`is not JSON (${(error as SyntaxError).message.replace(/\s+/g, " ")})`);
  }
  if (!journalSchema.safeParse(journal).success) throw refuse("has no list of entries as drizzle-kit writes it");
  // The schema's own result would have the keys in another order.
  return journal as Journal;
}

export function addToJournal(journal: Journal, added: { tag: string }[], now: number): string {
  const { when = 0, version = "6" } = journal.entries.at(-1) ?? {};
  const entries = added.map(({ tag }, index) => {
    const idx = tag.indexOf("_") > 4 ? journal.entries.length + index : Number.parseInt(tag, 10);
    return { idx, version, when: Math.max(now, when + 1) + index, tag, breakpoints: true };
  });
  return JSON.stringify({ ...journal, entries: [...journal.entries, ...entries] }, null, 2);
}
