// Which of duebell's migrations a folder lacks, and the files that add them: a pure function.

import { withPrefix } from "../../drizzle/prefix.ts";
import { EXIT, Failure } from "../exit.ts";
import { addToJournal, JOURNAL, readJournal } from "./journal.ts";

/** Text by its path, with forward slashes. */
export type Files = Map<string, string>;

export interface Folder {
  /** As the user would write it. */
  path: string;
  /** By their paths from the folder. */
  files: Files;
}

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
export function planMigrations(ours: Files, folder: Folder, tablePrefix: string | undefined, now: number): Files {
  const earlier = prefixIn(folder.files);
  if (earlier !== undefined && earlier !== (tablePrefix ?? earlier)) {
    const which = earlier ? `the table prefix ${earlier}` : "no table prefix";
    throw new Failure(EXIT.usage, `the folder has duebell's migrations with ${which}, which cannot be changed`);
  }
  const present = [...folder.files.keys()].flatMap((path) => {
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
  const journal = folder.files.get(JOURNAL);
  if (journal !== undefined && missing.length > 0) {
    const file = `${folder.path.replace(/[/\\]$/, "")}/${JOURNAL}`;
    files.set(JOURNAL, addToJournal(readJournal(file, journal), missing, now));
  }
  return files;
}
