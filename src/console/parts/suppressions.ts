import type { SuppressionRow } from "../../store/suppressions.ts";

export function isLive({ expires_at }: SuppressionRow, now: number): boolean {
  return (expires_at ?? Infinity) > now;
}

export function describeSuppression({ reason, topic, tenant }: SuppressionRow): string {
  return `${reason}, for ${topic || "everything"}${tenant && ` from ${tenant}`}`;
}
