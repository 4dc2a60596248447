/** What a drain is there for. */
export interface Scope {
  /** Holds are looked after by ticks alone. One that is started by hand probes them all, due or not. */
  probe: "due" | "all" | "none";
  /** Of the due rows, these alone. Nothing is taken from any line. */
  only?: string[];
  /** The run before this one died, so no code of the user's is run on a row until it has been claimed. */
  afterCrash?: boolean;
}
