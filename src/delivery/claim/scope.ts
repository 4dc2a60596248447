/** What a drain is there for. */
export interface Scope {
  /** Holds are looked after by ticks alone. One that is started by hand probes them all, due or not. */
  probe: "due" | "all" | "none";
  /** Of the due rows, these alone, and the digests that they go in. */
  only?: string[];
  /**
   * It leaves backlogs to the tick. It takes only from lines that form on its own lanes while it runs, as one does when
   * two immediate sends want the same paced lane.
   */
  leavesBacklog?: boolean;
  /** What is left of `TICK_LIMIT`, if the invocation has used some. */
  rowLimit?: number;
  /** The run before this one died, so no code of the user's is run on a row until it has been claimed. */
  afterCrash?: boolean;
}
