import { stripVTControlCharacters } from "node:util";

const COLOURS = { good: 32, warning: 33, bad: 31 };

export type Tone = keyof typeof COLOURS;

export function clock(time: number): string {
  return new Date(time).toLocaleTimeString("en-GB");
}

/** One line. `detail` may quote a row or a receiver's answer, so it is not allowed to steer the terminal. */
export function printEvent(tone: Tone, label: string, detail: string): void {
  const padded = label.padEnd(11);
  const coloured = process.stdout.hasColors?.() ? `\x1b[${COLOURS[tone]}m${padded}\x1b[0m` : padded;
  console.log(`${clock(Date.now())}  ${coloured}  ${stripVTControlCharacters(detail).replace(/\p{Cc}+/gu, " ")}`);
}

export function messageOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return error.cause ? `${error.message}: ${messageOf(error.cause)}` : error.message;
}

const ROUTINE = [
  /^\[wrangler:\w+\] Ready on/,
  /^Binding +Resource|^env\.\w+ .* local *$|Starting local server|Your Worker has access to|Scheduled Workers are not automatically triggered/,
];

/** wrangler runs in this process and prints through the console. This hides its lines about starting, and about our own requests. */
export function hideRoutineLogs(controlPath: string): void {
  for (const level of ["log", "info", "warn"] as const) {
    const print = console[level];
    console[level] = (...args) => {
      const text = stripVTControlCharacters(String(args[0] ?? ""));
      if (!text.includes(`] POST ${controlPath} `) && !ROUTINE.some((pattern) => pattern.test(text))) print(...args);
    };
  }
}
