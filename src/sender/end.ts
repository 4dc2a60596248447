// How a send ends, as pure functions of its answer.

import { type Failed, isSkip, type Outcome } from "../channels/outcome.ts";
import { LEFT_OUT, type StoredSend } from "../notification/send.ts";
import { describeError } from "../runtime/log.ts";
import type { Destination } from "../sends/destinations.ts";
import type { DeliveryRecord } from "../store/records.ts";
import type { ClaimedSend } from "./sql/claims.ts";

/** What has become of a claimed send. With the state `waiting`, it goes back to its place in line. */
export interface End
  extends Pick<StoredSend, "state">,
    Partial<Pick<StoredSend, "error_code" | "error" | "failure" | "not_before">> {
  send: ClaimedSend & { destination?: Destination };
  /** A request carried it and failed, so it goes alone from now on. */
  wasTried?: boolean;
  /** Its delivery record, if it gets one. */
  record?: Pick<DeliveryRecord, "outcome" | "provider_id">;
}

export interface Circumstances {
  now: number;
  /** The request carried others too, and had one answer for all. */
  isShared: boolean;
  /** Its lane is held, or paused for as long as the answer asked. The send can then simply wait in line. */
  laneWaits: boolean;
  /** For the record of a delivery. */
  note?: string;
  leftSomebodyOut?: boolean;
}

export function endOf(send: End["send"], outcome: Outcome, circumstances: Circumstances): End {
  const { now, isShared, laneWaits } = circumstances;
  if (outcome.kind === "delivered") {
    const error = [circumstances.note, outcome.note].filter(Boolean).join("; ") || null;
    const error_code = circumstances.leftSomebodyOut || outcome.note ? LEFT_OUT : null;
    return {
      send,
      state: "delivered",
      error_code,
      error,
      record: { outcome: "delivered", provider_id: outcome.providerId },
    };
  }
  const why = { send, error_code: outcome.code, error: describeError(outcome.message) };
  if (isSkip(outcome)) return skipped(send, why.error_code, outcome.message);

  const not_before = outcome.retryAfterMs ? now + outcome.retryAfterMs : null;
  const wasTried = outcome.kind === "failed";
  // These spend no attempt: a deferral, a failure on a lane that is held, and the failure of a whole batch.
  if (
    outcome.kind === "deferred" ||
    (outcome.cause !== "permanent" && (laneWaits || (isShared && outcome.cause === "lane")))
  )
    return { ...why, state: laneWaits ? "waiting" : "deferred", not_before, wasTried, record: { outcome: "deferred" } };
  return { ...unsent(send, outcome), not_before, wasTried };
}

/** A failure that spends an attempt. */
export function unsent(send: End["send"], { cause, code, message }: Failed): End {
  const failure = cause === "permanent" ? "permanent" : "retryable";
  return {
    send,
    state: "failed",
    failure,
    error_code: code,
    error: describeError(message),
    record: { outcome: "failed" },
  };
}

export function skipped(send: End["send"], error_code: string, error: string | undefined): End {
  return { send, state: "skipped", error_code, error, record: { outcome: "skipped" } };
}

export function givenBack(send: End["send"]): End {
  return { send, state: "waiting" };
}

/** It is for the planner to say what becomes of it: it has expired, its window has closed, or it cannot go before a time. */
export function handedBack(send: End["send"], not_before?: number): End {
  return { send, state: "owed", not_before };
}

export function isTooLate({ start_by }: ClaimedSend, now: number): boolean {
  return now > (start_by ?? Infinity);
}
