// Reads and edits the text of a wrangler configuration, keeping its comments and its layout.

import { parse as parseForPatch, patch } from "@decimalturn/toml-patch";
import {
  applyEdits,
  format as formatJsonc,
  modify,
  type ParseError,
  parse as parseJsonc,
  printParseErrorCode,
} from "jsonc-parser";
import { parse as parseToml, TomlError, stringify as toToml } from "smol-toml";
import { canonical } from "../../src/notification/json.ts";
import { messageOf } from "../dev/output.ts";
import { EXIT, Failure } from "../exit.ts";
import { databaseOf, environmentsOf, everyMinuteCron, routesOf, type WranglerConfig } from "../wrangler-config.ts";
import { mainOf } from "./app.ts";

/** Sets the key at `path`, which is not there yet. A number as its last part is the end of a list. */
export interface Addition {
  path: (string | number)[];
  value: unknown;
}

export function append(path: string[], list: unknown[] | undefined, value: unknown): Addition {
  return list ? { path: [...path, list.length], value } : { path, value: [value] };
}

export function applyAdditions(config: object, additions: Addition[]): WranglerConfig {
  const copy = structuredClone(config);
  for (const { path, value } of additions) {
    let parent = copy as Record<string | number, unknown>;
    for (const key of path.slice(0, -1)) {
      parent[key] ??= {};
      parent = parent[key] as typeof parent;
    }
    parent[path.at(-1) as string] = value;
  }
  return copy;
}

export interface Format {
  /** @throws if the text is malformed. */
  parse(text: string): WranglerConfig;
  add(text: string, addition: Addition): string;
  print(config: object): string;
  comment: RegExp;
}

const JSONC: Format = {
  parse(text) {
    const errors: ParseError[] = [];
    const config = parseJsonc(text, errors, { allowTrailingComma: true });
    const [first] = errors;
    if (first)
      throw new Error(`${printParseErrorCode(first.error)} on line ${text.slice(0, first.offset).split("\n").length}`);
    return config;
  },
  add(text, { path, value }) {
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    const [edit] = modify(text, path, value, { isArrayInsertion: typeof path.at(-1) === "number" });
    if (!edit) return text;
    // The library inserts straight after the last value, and so before any comment at the end of that value's line.
    const [rest = "", comma = "", comment] =
      /^[ \t]*(,?)([ \t]*(?:\/\/.*|\/\*.*\*\/(?=[ \t]*[\r\n])))/.exec(text.slice(edit.offset + edit.length)) ?? [];
    const isMoved = comment !== undefined && edit.content.startsWith(",");
    const content = isMoved ? `,${comment}\n${edit.content.slice(1)}${comma}` : edit.content;
    const edited = applyEdits(text, [{ ...edit, content, length: edit.length + (isMoved ? rest.length : 0) }]);
    const layout = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
    return applyEdits(edited, formatJsonc(edited, { offset: edit.offset, length: content.length }, layout));
  },
  print: (config) => `${JSON.stringify(config, null, 2)}\n`,
  comment: /\/\/.*|\/\*.*?\*\//g,
};

const TOML: Format = {
  parse(text) {
    try {
      return parseToml(text);
    } catch (error) {
      throw error instanceof TomlError ? new Error(`${error.message.split("\n")[0]} on line ${error.line}`) : error;
    }
  },
  add(text, addition) {
    // The library cannot start a list of tables, or a table within an environment, and puts a new one under the next
    // table's comment. The end of the file is as good, wherever TOML allows the table there.
    const expected = canonical(applyAdditions(parseToml(text), [addition]));
    const path = addition.path.filter((key) => typeof key === "string");
    const value = path.at(-1) === "d1_databases" ? [addition.value].flat() : addition.value;
    const table = `\n\n${toToml(applyAdditions({}, [{ path, value }])).trim()}\n`;
    const appended = text.trimEnd() + (text.includes("\r\n") ? table.replaceAll("\n", "\r\n") : table);
    const reads = () => canonical(parseToml(appended)) === expected;
    return table.startsWith("\n\n[") && attempt(reads)
      ? appended
      : patch(text, applyAdditions(parseForPatch(text), [addition]));
  },
  print: (config) => toToml(config),
  comment: /#.*/g,
};

export function formatOf(file: string): Format {
  return file.endsWith(".toml") ? TOML : JSONC;
}

/** @throws a `Failure` that names the file, if it is malformed. */
export function readConfig(file: string, text: string): WranglerConfig {
  try {
    const config = formatOf(file).parse(text);
    // These trip over a value of the wrong kind, such as text where a list belongs.
    for (const { all } of environmentsOf(config)) {
      [everyMinuteCron, databaseOf, routesOf, mainOf].map((read) => read(all));
      all.d1_databases?.map(({ migrations_dir = "" }) => migrations_dir.trim());
    }
    return config;
  } catch (error) {
    throw new Failure(
      EXIT.failed,
      `${file} cannot be read (${messageOf(error).split("\n")[0]}), so it was left as it is`,
    );
  }
}

/** Undefined unless the result reads as it should and has kept the comments. */
export function editSafely(text: string, format: Format, additions: Addition[]): string | undefined {
  return attempt(() => {
    const edited = additions.reduce(format.add, text);
    const isRight = canonical(format.parse(edited)) === canonical(applyAdditions(format.parse(text), additions));
    // A match that has a quote may be the end of a value, such as a URL, so only the others are looked for.
    const comments = (text.match(format.comment) ?? []).filter((comment) => !/["']/.test(comment));
    return isRight && comments.every((comment) => edited.includes(comment.trim())) ? edited : undefined;
  });
}

export function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}
