import { Hono } from "hono";
import type { Notice } from "../../store/console-state.ts";
import { actOnce } from "../actions.ts";
import { type ConsoleContext, type ConsoleEnv, operate, Refusal } from "../context.ts";
import { counted, number } from "../format.ts";
import { pathTo, timelinePath, withinConsole } from "../paths.ts";
import { isNarrowed, readSelection, type Selection, toChoice } from "../selection.ts";
import { showPreview } from "./dead-letter-preview.ts";

/** GET previews an action, and POST to the same address carries it out. */
export function deadLetterActionRoutes() {
  return new Hono<ConsoleEnv>()
    .get("/replay", (c) => showPreview(c, "replay", requireSelection(c), pathBack(c)))
    .get("/discard", (c) => showPreview(c, "discard", requireSelection(c), pathBack(c)))
    .post("/replay", (c) => {
      const selection = requireSelection(c);
      const next = selection.id === undefined ? listOf(selection) : timelinePath(selection.id);
      return actOnce(c, next, async () => {
        const choice = { ...toChoice(selection), skip_expired: Boolean(selection.skip_expired) };
        const { replayed, remaining } = await operate(c, "replay", [choice]);
        return tell("Replayed", replayed, remaining);
      });
    })
    .post("/discard", (c) => {
      const selection = requireSelection(c);
      // A list that was narrowed to a cause is empty once that cause has been discarded.
      const next = selection.id === undefined ? listOf(selection) : pathBack(c);
      return actOnce(c, next, async () => {
        const choice = { ...toChoice(selection), with_other_cause: Boolean(selection.with_other_cause) };
        const { discarded, remaining } = await operate(c, "discard", [choice]);
        return tell("Discarded", discarded, remaining);
      });
    });
}

function tell(done: string, changed: number, remaining: number): Notice {
  const text = `${done} ${counted(changed, "dead letter")}.`;
  if (changed === 0)
    return { tone: "warn", text: `${text} What you previewed has been replayed, discarded or edited since.` };
  if (remaining === 0) return { tone: "good", text };
  return {
    tone: "warn",
    text: `${text} That is as many as one request can handle. Repeat the action for the other ${number(remaining)}.`,
  };
}

function listOf({ tenant }: Selection): string {
  return pathTo("/dead-letters", { tenant });
}

function pathBack(c: ConsoleContext): string {
  return withinConsole(c.req.query("back"), pathTo("/dead-letters"));
}

function requireSelection(c: ConsoleContext): Selection {
  const selection = readSelection(c);
  if (isNarrowed(selection)) return selection;
  throw new Refusal(400, "No dead letter was chosen", "Choose a dead letter or a cause on the page of dead letters.");
}
