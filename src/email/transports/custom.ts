import type { SendContext } from "../../channels/channel.ts";
import { callUsersSend, checkOutcome } from "../../channels/custom.ts";
import { failed, type Outcome } from "../../channels/outcome.ts";
import { withTimeout } from "../../runtime/clock.ts";
import { describeFetchError } from "../../runtime/log.ts";
import type { Run } from "../../runtime/run.ts";
import { DAY, SECOND } from "../../schedule/time.ts";
import { suppressUntil } from "../../store/suppressions.ts";
import { composeMail } from "../compose.ts";
import type { Carrier, EmailTransport, Mail } from "../transport.ts";
import { isRefusedAsSuppressed, outcomeOfParts, refusedIn, sendInParts } from "./refused-recipients.ts";

/** The refusal does not say for how long. A soft bounce, the shortest, keeps an address on Cloudflare's list this long. */
const REFUSED_FOR_MS = DAY;

/** A test queue puts a function under this key of `env`, which gives the transport to use in place of the Worker's. */
export const WATCH_TRANSPORT = Symbol.for("duebell.watchTransport");

export function customCarrier(given: EmailTransport, run: Run, defaultFrom: string): Carrier {
  const transport: EmailTransport = Reflect.get(run.env, WATCH_TRANSPORT)?.(given) ?? given;
  const { name, batchSize = 1, perSecond } = given;
  const send = (mails: Mail[], outer: SendContext) =>
    callUsersSend(run, "transport", outer, async (context) =>
      checkOutcomes(await transport.send(mails, context), mails.length),
    );
  // Other parts may have been sent, so a throw must not stand for the whole mail.
  const sendPart = (part: Mail, outer: SendContext) =>
    send([part], outer).then(
      (answer) => outcomeAt(answer, 0),
      (error) => failed("lane", "network", describeFetchError(error)),
    );
  return {
    name,
    batchSize,
    spacingMs: perSecond && Math.ceil(SECOND / perSecond),
    showsRepeats: true,
    callsHook: true,
    credential: () => "",
    async send({ messages }, outer) {
      const mails = messages.map((message) => composeMail(message, defaultFrom));
      const answer = await send(mails, outer);
      if (![answer].flat().some(isRefusedAsSuppressed)) return answer;
      // One refusal of a whole batch does not say which mail it is about.
      const firstOutcome = (mail: Mail, index: number) =>
        Array.isArray(answer) || mails.length === 1 ? outcomeAt(answer, index) : sendPart(mail, outer);
      const parts = await Promise.all(
        mails.map(async (mail, index) =>
          sendInParts(mail, await firstOutcome(mail, index), (part) => sendPart(part, outer)),
        ),
      );
      await suppressRefused(refusedIn(parts.flat()), run, outer);
      return parts.map(outcomeOfParts);
    },
  };
}

/** This only saves asking the provider again, so the outcome neither depends on it nor waits long for it. */
async function suppressRefused(addresses: string[], { db, clock, budget }: Run, { detailWaitMs }: SendContext) {
  if (budget.spareCalls === 0) return;
  const now = clock.now();
  const saving = suppressUntil(addresses, now + REFUSED_FOR_MS, now);
  await withTimeout(detailWaitMs(), () => db.run(saving)).catch(() => undefined);
}

function outcomeAt(answer: Outcome | Outcome[], index: number): Outcome {
  return Array.isArray(answer) ? (answer[index] as Outcome) : answer;
}

export function checkOutcomes(answer: unknown, mails: number): Outcome | Outcome[] {
  if (!Array.isArray(answer)) return checkOutcome(answer);
  if (answer.length !== mails) throw new Error(`it answered ${answer.length} outcomes for ${mails} mails`);
  return Array.from(answer, checkOutcome);
}
