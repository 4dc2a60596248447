// Alerts about a condition that lasts, such as a hold. It is reported once as it begins and once as it clears. Limits
// on how often keep many conditions, or one that comes and goes, from sending many alerts.

import { MINUTE } from "../../schedule/time.ts";
import type { Alert, Topic } from "./alert.ts";

/** Changes within a topic wait this long after its last such alert, and then share one. */
const TOPIC_GAP_MS = 5 * MINUTE;
/** A condition that comes back is not told again sooner than this after it was last told. */
const REPEAT_GAP_MS = 30 * MINUTE;
const MAX_REMEMBERED = 200;

/** Alerts are raised before the tick does its work, which may be all that a backlog or an overdue job needs. */
const TOPICS = {
  holds: { confirmMs: 0, began: "sends are being held", cleared: "held sends are moving again" },
  backlog: { confirmMs: 2 * MINUTE, began: "notifications are running late", cleared: "the backlog has cleared" },
  failures: { confirmMs: 2 * MINUTE, began: "every send is failing", cleared: "sends have stopped failing" },
  jobs: { confirmMs: MINUTE, began: "a job needs attention", cleared: "a job has recovered" },
} satisfies Partial<Record<Topic, object>>;

type LastingTopic = keyof typeof TOPICS;

export interface Condition {
  topic: LastingTopic;
  /** What it is about, such as "The lane email". */
  subject: string;
  line: string;
}

interface Remembered extends Pick<Condition, "topic" | "subject"> {
  /** Null while the condition is absent. */
  seenSince: number | null;
  beganAt: number;
  clearedAt: number;
}

export type ConditionsState = Remembered[];

/** `now` is the start of the tick's minute. */
export function trackConditions(before: ConditionsState, present: Condition[], now: number) {
  const state = observe(before, present, now);
  const alerts: Alert[] = [];
  for (const topic of Object.keys(TOPICS) as LastingTopic[]) {
    const { confirmMs, began, cleared } = TOPICS[topic];
    const known = state.filter((entry) => entry.topic === topic);

    const beginning = known.filter(
      (entry) =>
        !isOpen(entry) && now - (entry.seenSince ?? Infinity) >= confirmMs && now - entry.beganAt >= REPEAT_GAP_MS,
    );
    if (beginning.length > 0 && known.every(({ beganAt }) => now - beganAt >= TOPIC_GAP_MS)) {
      const lines = present.filter((one) => beginning.some(same(one))).map(({ line }) => line);
      alerts.push({ topic, change: "began", title: began, lines });
      for (const entry of beginning) Object.assign(entry, { beganAt: now, clearedAt: 0 });
    }

    const clearing = known.filter((entry) => isOpen(entry) && entry.seenSince === null);
    if (clearing.length > 0 && known.every(({ clearedAt }) => now - clearedAt >= TOPIC_GAP_MS)) {
      const lines = clearing.map(({ subject }) => `${subject} is back to normal.`);
      alerts.push({ topic, change: "cleared", title: cleared, lines });
      for (const entry of clearing) entry.clearedAt = now;
    }
  }
  return { state, alerts };
}

/** It has been told as begun, and not yet as cleared. */
export function isOpen({ beganAt, clearedAt }: Remembered): boolean {
  return beganAt > clearedAt;
}

function observe(before: ConditionsState, present: Condition[], now: number): ConditionsState {
  const fresh = present
    .filter((one) => !before.some(same(one)))
    .map(({ topic, subject }) => ({ topic, subject, seenSince: now, beganAt: 0, clearedAt: 0 }));
  return [...before, ...fresh]
    .map((entry) => ({ ...entry, seenSince: present.some(same(entry)) ? (entry.seenSince ?? now) : null }))
    .filter((entry) => entry.seenSince !== null || isOpen(entry) || now - entry.clearedAt < REPEAT_GAP_MS)
    .slice(-MAX_REMEMBERED);
}

function same(one: Pick<Condition, "topic" | "subject">) {
  return (other: typeof one) => other.topic === one.topic && other.subject === one.subject;
}
