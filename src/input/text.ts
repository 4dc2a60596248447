import { InvalidInput } from "./invalid-input.ts";

/** Trims and collapses white space. The length is checked first, so no pattern ever runs on a long input. */
export function tidy(text: string, field: string, maxLength: number): string {
  if (text.length > maxLength) {
    throw new InvalidInput(field, `is ${text.length} characters long; shorten it to ${maxLength} or fewer`);
  }
  return text.trim().replace(/\s+/g, " ");
}

/** A user's text as it appears in a message: quoted, escaped and short. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}
