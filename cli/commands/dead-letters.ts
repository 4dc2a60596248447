import { OPERATIONS } from "../../src/operations/list.ts";
import type { AnswerOf, Api } from "../api.ts";
import type { Command, Report } from "../command.ts";
import { EXIT, Failure } from "../exit.ts";
import { asFields, type Flags } from "../flags.ts";
import { nextPageHint, shorten, table, toSeconds } from "../table.ts";

/** What an answer may add to its counts. */
type Outlook = Partial<Record<"expired" | "paused" | "outside_window" | "pending_leftovers" | "kept", number>>;

const FILTERS = [
  "error-code",
  "reason",
  "lane",
  "tag",
  "user-id",
  "tenant",
  "notification-id",
  "since",
  "until",
] as const;
/** As many as the API gives. */
const MOST_CAUSES = 100;
const NONE = ["No dead letters."];

export const dead: Command = {
  operations: ["deadLetters", "deadLetterCauses"],
  usage: "",
  summary: "List dead letters, or with --causes count them by cause",
  arity: [0, 0],
  flags: [...FILTERS, "causes", "limit", "cursor"],
  async run(api, _, flags) {
    const query = asFields(flags, [...FILTERS, "limit", "cursor"]);
    if (flags.causes) {
      const json = await api.call("deadLetterCauses", { ...query, by_lane: true });
      const rows = json.causes.map((one) => [one.count, one.error_code, one.reason, one.lane, one.series_id, one.cure]);
      return {
        json,
        text: [
          rows.length > 0 ? table(["COUNT", "ERROR", "REASON", "LANE", "SERIES", "CURE"], rows) : NONE,
          rows.length === MOST_CAUSES
            ? [`These are the ${MOST_CAUSES} commonest. Narrow them with a filter to see others.`]
            : [],
        ],
      };
    }
    const json = await api.call("deadLetters", { limit: 25, ...query });
    const more = nextPageHint(json.next_cursor);
    return { json, text: [json.dead_letters.length > 0 ? deadLetterTable(json) : NONE, more] };
  },
};

export function deadLetterTable({ dead_letters }: AnswerOf<"deadLetters">): string[] {
  return table(
    ["ID", "DEAD AT", "REASON", "ERROR", "TITLE"],
    dead_letters.map((row) => [row.id, toSeconds(row.dead_at), row.reason, row.error_code, shorten(row.title)]),
  );
}

export const replay = bulkCommand("replay", "skip-expired");
export const discard = bulkCommand("discard", "with-other-cause");

function bulkCommand(verb: "replay" | "discard", ownFlag: string): Command {
  return {
    operations: [verb],
    usage: "[<id>...]",
    summary: OPERATIONS[verb].summary,
    arity: [0, Infinity],
    flags: [...FILTERS, "all", "dry-run", ownFlag],
    run: (api, ids, flags) => changeInBulk(api, verb, ids, flags),
  };
}

async function changeInBulk(api: Api, verb: "replay" | "discard", ids: string[], flags: Flags): Promise<Report> {
  const choice = { ...asFields(flags, FILTERS), ...(ids.length > 0 && { ids }), ...(flags.all && { all: true }) };
  if (Object.keys(choice).length === 0) {
    throw new Failure(EXIT.usage, `say what to ${verb}: ids, a filter such as --error-code timeout, or --all`);
  }
  const done = `${verb}ed` as const;
  const dry_run = flags["dry-run"] ?? false;
  const request = {
    ...choice,
    dry_run,
    skip_expired: flags["skip-expired"],
    with_other_cause: flags["with-other-cause"],
  };
  const step = () => api.call(verb, request);
  const changedBy = (one: AnswerOf<typeof verb>) => ("replayed" in one ? one.replayed : one.discarded);

  let answer = await step();
  const { matched } = answer;
  let changed = changedBy(answer);
  // Stop at the first count. Otherwise dead letters that die again at once would keep this going for ever.
  while (answer.remaining > 0 && changedBy(answer) > 0 && changed < matched) {
    answer = await step();
    changed += changedBy(answer);
  }

  const count = (number: number) => `${number} dead letter${number === 1 ? "" : "s"}`;
  const missing = ids.length > 0 ? new Set(ids).size - matched : 0;
  return {
    json: { ...answer, matched, [done]: changed, remaining: answer.remaining, dry_run },
    code: missing > 0 ? EXIT.failed : EXIT.ok,
    text: [
      [
        dry_run ? `Would ${verb} ${count(matched)}.` : `${count(changed)} ${done}.`,
        ...warnings(answer),
        ...(missing > 0
          ? [
              `${missing} of the ids matched no dead letter${flags["skip-expired"] ? " that is still in time" : ""}. See duebell dead.`,
            ]
          : []),
      ],
    ],
  };
}

function warnings({ expired, paused, outside_window, pending_leftovers, kept }: Outlook): string[] {
  return [
    expired ? `${expired} past their expiry would be sent all the same. Add --skip-expired to leave those out.` : [],
    paused ? `${paused} would wait until they are resumed. That includes any whose tenant has a standing pause.` : [],
    outside_window ? `${outside_window} would wait for their send window.` : [],
    pending_leftovers ? `${pending_leftovers} pending leftovers would be cancelled with their series.` : [],
    kept
      ? `${kept} more also failed for another cause or have been edited, and stay. Replay those, or add --with-other-cause.`
      : [],
  ].flat();
}
