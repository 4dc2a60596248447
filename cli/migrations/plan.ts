// Which of duebell's migrations a folder lacks, and the files that add them: a pure function.

import { withPrefix } from "../../drizzle/prefix.ts";
import { EXIT, Failure } from "../exit.ts";

/** Text by its path, with forward slashes. */
export type Files = Map<string, string>;

const JOURNAL = "meta/_journal.json";
/** A file is known by its name after the number. Prisma and drizzle-kit 1 give each migration a folder. */
const MIGRATION = /^(\d+)[_-]*(.*?)(\/migration)?\.sql$/;

export function isDuebellMigration(path: string): boolean {
  return /(^|\/)\d+_duebell_\w+(\/migration)?\.sql$/.test(path);
}

/** The prefix that duebell's migrations among these files were written with, if any are there. */
export function prefixIn(files: Files): string | undefined {
  const texts = [...files].flatMap(([path, text]) => (isDuebellMigration(path) ? text : []));
  return /CREATE TABLE `(\w*)notifications`/.exec(texts.join())?.[1];
}

/** New files go after those that are there, so that a tool which goes by order applies them. */
export function planMigrations(ours: Files, folder: Files, tablePrefix: string | undefined, now: number): Files {
  const earlier = prefixIn(folder);
  if (earlier !== undefined && earlier !== (tablePrefix ?? earlier)) {
    const which = earlier ? `the table prefix ${earlier}` : "no table prefix";
    throw new Failure(EXIT.usage, `the folder has duebell's migrations with ${which}, which cannot be changed`);
  }
  const present = [...folder.keys()].flatMap((path) => {
    const [, digits, name, inFolder] = MIGRATION.exec(path) ?? [];
    return digits ? { digits, name, inFolder } : [];
  });
  const last = present.sort((a, b) => Number(a.digits) - Number(b.digits)).at(-1);
  const missing = [...ours]
    .map(([path, text]) => ({ name: MIGRATION.exec(path)?.[2], text }))
    .filter(({ name }) => !present.some((one) => one.name === name))
    .map(({ name, text }, index) => {
      const number = String(Number(last?.digits ?? -1) + 1 + index).padStart(last?.digits.length ?? 4, "0");
      return { tag: `${number}_${name}`, text: withPrefix(text, tablePrefix ?? earlier ?? "") };
    });
  const files: Files = new Map(missing.map(({ tag, text }) => [`${tag}${last?.inFolder ?? ""}.sql`, text]));
  const journal = folder.get(JOURNAL);
  if (journal && missing.length > 0) files.set(JOURNAL, addToJournal(journal, missing, now));
  return files;
}

/** drizzle-kit applies only what its journal lists, and numbers its next migration after the last there. */
function addToJournal(text: string, added: { tag: string }[], now: number): string {
  const journal: { entries: { idx: number; when: number; version: string }[] } = JSON.parse(text);
  const { when = 0, version = "6" } = journal.entries.at(-1) ?? {};
  const entries = added.map(({ tag }, index) => {
    const idx = tag.indexOf("_") > 4 ? journal.entries.length + index : Number.parseInt(tag, 10);
    return { idx, version, when: Math.max(now, when + 1) + index, tag, breakpoints: true };
  });
  return JSON.stringify({ ...journal, entries: [...journal.entries, ...entries] }, null, 2);
}
