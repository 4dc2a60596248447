import { callUsersSend, checkOutcome } from "../../channels/custom.ts";
import type { Outcome } from "../../channels/outcome.ts";
import type { Run } from "../../runtime/run.ts";
import { SECOND } from "../../schedule/time.ts";
import { composeMail } from "../compose.ts";
import type { Carrier, EmailTransport } from "../transport.ts";

/** A test queue puts a function under this key of `env`, which gives the transport to use in place of the Worker's. */
export const WATCH_TRANSPORT = Symbol.for("duebell.watchTransport");

export function customCarrier(given: EmailTransport, run: Run, defaultFrom: string): Carrier {
  const transport: EmailTransport = Reflect.get(run.env, WATCH_TRANSPORT)?.(given) ?? given;
  const { name, batchSize = 1, perSecond } = given;
  return {
    name,
    batchSize,
    spacingMs: perSecond && Math.ceil(SECOND / perSecond),
    showsRepeats: true,
    callsHook: true,
    credential: () => "",
    send: ({ messages }, outer) =>
      callUsersSend(run, "transport", outer, async (context) => {
        const mails = messages.map((message) => composeMail(message, defaultFrom));
        return checkOutcomes(await transport.send(mails, context), messages.length);
      }),
  };
}

export function checkOutcomes(answer: unknown, mails: number): Outcome | Outcome[] {
  if (!Array.isArray(answer)) return checkOutcome(answer);
  if (answer.length !== mails) throw new Error(`it answered ${answer.length} outcomes for ${mails} mails`);
  return Array.from(answer, checkOutcome);
}
