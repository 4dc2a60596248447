import type { LeaseId } from "../../runtime/lease-statements.ts";
import type { OutcomeRow } from "../../store/events.ts";
import type { DeliveryRecord } from "../../store/records.ts";
import type { DueRow, Send } from "../occurrence.ts";
import type { Decision } from "../state.ts";

export interface Planned {
  row: DueRow;
  /** As they were read. */
  sends: Send[];
  decision: Decision;
  records: DeliveryRecord[];
  events: OutcomeRow[];
}

export interface Writing {
  lease: LeaseId;
  /** Differs for each write. */
  token: string;
  now: number;
}
