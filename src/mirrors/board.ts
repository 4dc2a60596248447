import type { SlackApi } from "../channels/slack/api.ts";
import { findMessage, keyMetadata } from "../channels/slack/history.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import type { JobContext, JobResult, JobSchedule, LocalJob } from "../jobs/job.ts";
import type { Env } from "../runtime/env.ts";
import { type BoardContent, renderBoard } from "./board-blocks.ts";
import { slackCaller, stopAt } from "./slack-caller.ts";

/** For `slackBoard`. */
export interface BoardOptions<Bindings = Env> extends JobSchedule {
  /** A channel's id. A `#name` works too, but Slack cannot search one for a post that a crash left unrecorded. */
  channel: string;
  /** A secret's name: `ACME` means `SLACK_BOT_TOKEN_ACME`. */
  token?: string;
  /** Gives what the board should show now. */
  load(context: JobContext<Bindings>): BoardContent | Promise<BoardContent>;
}

/** A board's message. It is stored before it is posted, and has its `ts` once Slack is known to have it. */
interface Posting {
  channel: string;
  key: string;
  /** The real time just before it was posted. */
  since: number;
  ts?: string;
}

interface Board {
  context: JobContext<object>;
  slack: SlackApi;
  /** Where in the job's state its posting is. Each channel has its own. */
  slot: string;
  message: ReturnType<typeof renderBoard>;
}

/** The message is gone, or can no longer be edited. */
const NEEDS_NEW_MESSAGE = ["message_not_found", "cant_update_message", "edit_window_closed"];

/** A job that keeps one Slack message up to date: posted once, then edited in place. */
export function slackBoard<Bindings extends object = Env>(options: BoardOptions<Bindings>): LocalJob<Bindings> {
  const { channel, token, load, ...job } = options;
  if (!channel) throw new InvalidInput("channel", "give the id of the board's Slack channel");
  return {
    ...job,
    async run(context) {
      const slack = await slackCaller(context, token);
      const pulledAt = context.now();
      const message = renderBoard(await load(context), job.name, pulledAt);
      return show({ context, slack, slot: `board:${channel}`, message }, channel);
    },
  };
}

async function show(board: Board, channel: string): Promise<JobResult> {
  const { context, slack, slot, message } = board;
  const posting = await context.state.get<Posting>(slot);
  if (!posting) return post(board, channel);

  if (!posting.ts) {
    const sighting = await findMessage(slack, posting);
    if (sighting.kind === "absent") return post(board, posting.channel);
    if (sighting.kind === "failed" && sighting.cause === "permanent") {
      const detail = `the board may have been posted twice, as its channel could not be searched (${sighting.code})`;
      return { outcome: "degraded", detail, ...(await post(board, posting.channel)) };
    }
    if (sighting.kind !== "found") return stopAt(sighting);
    posting.ts = sighting.ts;
    await context.state.set(slot, posting);
  }

  const answer = await slack("chat.update", { channel: posting.channel, ts: posting.ts, ...message, parse: "none" });
  if (answer.kind === "ok") return {};
  return NEEDS_NEW_MESSAGE.includes(answer.code) ? post(board, posting.channel) : stopAt(answer);
}

async function post({ context: { state, budget }, slack, slot, message }: Board, channel: string): Promise<JobResult> {
  const posting: Posting = { channel, key: `board_${crypto.randomUUID()}`, since: Date.now() };
  const release = budget.reserve(1);
  const answer = await state
    .set(slot, posting)
    .then(() => {
      const args = { channel, ...message, mrkdwn: false, metadata: keyMetadata(posting.key) };
      return slack<Posting>("chat.postMessage", args);
    })
    .finally(release);

  if (answer.kind === "ok") {
    // Edits need the channel's id, even if it was posted to by name.
    await state.set(slot, { ...posting, channel: answer.body.channel ?? channel, ts: answer.body.ts });
    return {};
  }
  const mayHavePosted = answer.kind === "failed" && answer.cause === "lane";
  if (!mayHavePosted) await state.delete(slot);
  return stopAt(answer);
}
