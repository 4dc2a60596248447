import { isRecord, parseJson } from "../request.ts";
import type { Arguments } from "./method.ts";

/** A form can only carry these as JSON text. */
const STRUCTURED = new Set(["blocks", "attachments", "metadata", "initial_fields", "cells", "ids"]);

/** A call's arguments, from its query and its form or JSON body. Undefined if the JSON is malformed. */
export async function readArguments(request: Request, ignoresJson = false): Promise<Arguments | undefined> {
  const query = fromForm(new URL(request.url).searchParams);
  const type = request.headers.get("content-type") ?? "";
  const body = new TextDecoder().decode(await request.arrayBuffer());

  if (type.startsWith("application/x-www-form-urlencoded")) return { ...query, ...fromForm(new URLSearchParams(body)) };
  if (!type.startsWith("application/json") || ignoresJson || !body) return query;
  const json = parseJson(body);
  return isRecord(json) ? { ...query, ...json } : undefined;
}

function fromForm(form: URLSearchParams): Arguments {
  const entries = [...form].map(([name, value]) => [name, STRUCTURED.has(name) ? (parseJson(value) ?? value) : value]);
  return Object.fromEntries(entries);
}

export function asText(value: unknown): string | undefined {
  return typeof value === "string" && value !== "" ? value : undefined;
}

export function asFlag(value: unknown): boolean {
  return ["true", "1"].includes(String(value));
}

export function asPageSize(value: unknown, most: number): number {
  const size = Math.floor(Number(value));
  return size > 0 ? Math.min(size, most) : 100;
}

export function toCursor(position: number): string {
  return btoa(`next:${position}`);
}

/** The position inside a cursor; NaN if this Slack did not issue it. */
export function fromCursor(cursor: string): number {
  try {
    return Number(atob(cursor).match(/^next:(\d+)$/)?.[1]);
  } catch {
    return Number.NaN;
  }
}
