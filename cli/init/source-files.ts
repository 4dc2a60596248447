// Reads and edits the user's code. An edit only adds text, at places that a parser has found.

import { type ParserPlugin, parse } from "@babel/parser";
import { type Node, type ObjectExpression, type Program, traverseFast } from "@babel/types";
import { messageOf } from "../dev/output.ts";
import type { DatabaseConfig } from "../wrangler-config.ts";
import { attempt } from "./config-file.ts";

/** @throws at the first syntax error. */
function parseProgram(path: string, text: string): Program {
  const plugins: ParserPlugin[] = ["typescript", "decorators", "decoratorAutoAccessors", "deprecatedImportAssert"];
  if (!/\.[cm]?ts$/.test(path)) plugins.push("jsx");
  const { program, errors } = parse(text, { sourceType: "module", plugins, errorRecovery: true });
  // TypeScript allows a decorator on a parameter.
  const error = errors?.find(({ reasonCode }) => reasonCode !== "UnsupportedParameterDecorator");
  if (error) throw error;
  return program;
}

function read(path: string, text: string): Program | undefined {
  return attempt(() => parseProgram(path, text));
}

/** Such as "Unexpected token on line 3". */
export function findSyntaxError(path: string, text: string): string | undefined {
  try {
    parseProgram(path, text);
    return undefined;
  } catch (error) {
    return messageOf(error).replace(/\.? \((\d+):\d+\)$/, " on line $1");
  }
}

/** The edits are given in the order of their places. Undefined if the result cannot be read. */
function insert(path: string, text: string, edits: [place: number, added: string][]): string | undefined {
  const lineEnd = text.includes("\r\n") ? "\r\n" : "\n";
  const edited = edits.reduceRight(
    (rest, [place, added]) => rest.slice(0, place) + added.replaceAll("\n", lineEnd) + rest.slice(place),
    text,
  );
  return read(path, edited) && edited;
}

/** Before the last import that has only imports above it, or else before the first statement and its comments. */
function addImport({ body }: Program, line: string): [number, string] {
  const firstOther = body.findIndex(({ type }) => type !== "ImportDeclaration");
  return [startOf(body[Math.max(0, firstOther - 1)] as Node, firstOther > 0), `${line}\n`];
}

/** Comments that open the file stay at its top, since they may be directives, but for one about the next line. */
function startOf(node: Node, withComments = true): number {
  const first = node.leadingComments?.find(({ loc }) => loc?.start.column === 0);
  const forNextLine = node.leadingComments?.find(({ value }) => /@ts-(expect|ignore)|-ignore |-next-line/.test(value));
  return (withComments && first?.start ? first.start : (forNextLine ?? node).start) ?? 0;
}

/** Has the default export go through `duebell.wrap`. Undefined unless that export is plainly an object. */
export function wrapDefaultExport(path: string, text: string, options: string, wrapOptions = ""): string | undefined {
  const program = read(path, text);
  const exported = program?.body.find((node) => node.type === "ExportDefaultDeclaration");
  if (!program || !exported) return undefined;
  const { declaration } = exported;
  const isClass = (name: string) => new RegExp(`\\b(class|function) +${name}\\b|\\b${name} *= *class\\b`).test(text);
  if (/Class|Function/.test(declaration.type) || (declaration.type === "Identifier" && isClass(declaration.name)))
    return undefined;

  const names = new Set<string>();
  traverseFast(program, (node) => void (node.type === "Identifier" && names.add(node.name)));
  const create = names.has("createWorker") ? "createDuebell" : "createWorker";
  const name = names.has("duebell") ? "duebellWorker" : "duebell";
  const start = (declaration.extra?.parenStart as number | undefined) ?? declaration.start ?? 0;
  const end = text.slice(0, exported.end ?? 0).replace(/\s*;$/, "").length;
  const imported = addImport(
    program,
    `import { ${create === "createWorker" ? create : `createWorker as ${create}`} } from "duebell";`,
  );
  return insert(path, text, [
    imported,
    [Math.max(imported[0], startOf(exported)), `export const ${name} = ${create}(${options});\n\n`],
    [start, `${name}.wrap(`],
    [end, `${wrapOptions && `, ${wrapOptions}`})`],
  ]);
}

const IMPORT_PLUGIN = 'import { duebell } from "duebell/vite";';
/** These options would have to be given to both plugins. */
const SHARED_OPTIONS = /\b(configPath|persistState|persist)\b/;

/** Puts `duebell()` in a Vite configuration's list of plugins: before `cloudflare()`, or else first. */
export function addVitePlugin(path: string, text: string): string | undefined {
  const program = read(path, text);
  if (!program || SHARED_OPTIONS.test(text)) return undefined;
  const calls: Node[] = [];
  traverseFast(program, (node) => {
    for (const element of node.type === "ArrayExpression" ? node.elements : [])
      if (element?.type === "CallExpression" && nameOf(element.callee) === "cloudflare") calls.push(element);
  });
  const [call, ...others] = calls;
  if (others.length > 0) return undefined;
  if (call) return insert(path, text, [addImport(program, IMPORT_PLUGIN), [call.start ?? 0, "duebell(), "]]);
  return text.includes("@cloudflare/vite-plugin") ? undefined : addPluginAt(["plugins"], path, text, program);
}

/** Astro has Vite's configuration inside its own. */
export function addAstroPlugin(path: string, text: string): string | undefined {
  const program = read(path, text);
  return program && !SHARED_OPTIONS.test(text) ? addPluginAt(["vite", "plugins"], path, text, program) : undefined;
}

function addPluginAt(keys: string[], path: string, text: string, program: Program): string | undefined {
  const exported = program.body.find((node) => node.type === "ExportDefaultDeclaration")?.declaration;
  const config = exported?.type === "CallExpression" ? exported.arguments[0] : exported;
  const edit = config && placePlugin(config, keys, text);
  return edit && insert(path, text, [addImport(program, IMPORT_PLUGIN), edit]);
}

/** Follows the keys down to the list, and adds any that are missing. Undefined if a value on the way is computed. */
function placePlugin(node: Node, keys: string[], text: string): [number, string] | undefined {
  const [key, ...rest] = keys;
  if (key === undefined) return node.type === "ArrayExpression" ? asFirstItem(node, "duebell()", text) : undefined;
  if (node.type !== "ObjectExpression") return undefined;
  const value = valueIn(node, key);
  if (value) return placePlugin(value, rest, text);
  if (node.properties.some(({ type }) => type === "SpreadElement")) return undefined;
  const added = rest.reduceRight((inner, name) => `{ ${name}: ${inner} }`, "[duebell()]");
  return asFirstItem(node, `${key}: ${added}`, text);
}

function valueIn({ properties }: ObjectExpression, key: string): Node | undefined {
  return properties.flatMap((one) => (one.type === "ObjectProperty" && nameOf(one.key) === key ? one.value : []))[0];
}

/** Of a list or an object. It is on a line of its own if the item after it is. */
function asFirstItem({ start }: Node, item: string, text: string): [number, string] {
  const inside = (start ?? 0) + 1;
  const [space = ""] = /^\s*/.exec(text.slice(inside)) ?? [];
  return [inside, `${space.replaceAll("\r", "")}${item},${space ? "" : " "}`];
}

/** The D1 bindings of a cloudflare.config.ts. One whose id is missing or computed is `undefined`. */
export function readD1Bindings(text: string): (DatabaseConfig | undefined)[] {
  const found: (DatabaseConfig | undefined)[] = [];
  traverseFast(read("cloudflare.config.ts", text), (node) => {
    if (node.type !== "ObjectProperty" || node.value.type !== "CallExpression" || nameOf(node.value.callee) !== "d1")
      return;
    const [options] = node.value.arguments;
    const fields = (options?.type === "ObjectExpression" ? options.properties : []).map((field) =>
      field.type === "ObjectProperty"
        ? [nameOf(field.key), field.value.type === "StringLiteral" ? field.value.value : null]
        : ["id", null],
    );
    const { name, id, jurisdiction } = Object.fromEntries(fields);
    const database = {
      binding: nameOf(node.key),
      database_name: name ?? undefined,
      database_id: id,
      ...(jurisdiction && { jurisdiction }),
    };
    found.push(id ? { ...database, remote: mayBeRemote(node.value) || undefined } : undefined);
  });
  return found;
}

function mayBeRemote(binding: Node): boolean {
  let found = false;
  traverseFast(binding, (node) => {
    if (node.type === "ObjectProperty" && nameOf(node.key) === "remote")
      found ||= node.value.type !== "BooleanLiteral" || node.value.value;
  });
  return found;
}

function nameOf(node: Node): string | undefined {
  if (node.type === "MemberExpression") return nameOf(node.property);
  return node.type === "Identifier" ? node.name : node.type === "StringLiteral" ? node.value : undefined;
}
