export { type BoardOptions, slackBoard } from "./board.ts";
export type { BoardContent } from "./board-blocks.ts";
export { type ListOptions, slackList } from "./list.ts";
export type { ListColumn, ListRow } from "./list-cells.ts";
export { type SweepOptions, type SweepResult, sweep } from "./sweep.ts";
