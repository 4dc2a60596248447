// duebell/slack: ready-made jobs that keep a Slack message (board.ts) or a Slack List (list.ts) equal to outside data.
// Each run compares what Slack has with what it should have, so the next run mends whatever a crash left half done.
// sweep.ts reads a source that is too large for one run.

export { type BoardOptions, slackBoard } from "./board.ts";
export type { BoardContent } from "./board-blocks.ts";
export { type ListOptions, slackList } from "./list.ts";
export type { ListColumn, ListRow } from "./list-cells.ts";
export { type SweepOptions, type SweepResult, sweep } from "./sweep.ts";
