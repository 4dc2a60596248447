// A calendar as a person would keep one: a list of local times, and a mark after the last that has been dealt with. It
// shares no code with src/. A local time is a number, as if it were UTC.

const HOUR = 3_600_000;
const DAY = 24 * HOUR;
const formats = new Map();

export const nameOf = (local) => new Date(local).toISOString().slice(0, 16);

export function localOf(instant, timeZone) {
  if (!formats.has(timeZone))
    formats.set(timeZone, new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "short" }));
  return Date.parse(`${formats.get(timeZone).format(instant).replace(" ", "T")}Z`);
}

/** The first moment at which the clock shows this time. If it never does, the moment at which it would have. */
function instantOf(local, zone) {
  const [before, after] = [local - 2 * DAY, local + 2 * DAY].map((near) => local - (localOf(near, zone) - near));
  return [before, after].find((instant) => localOf(instant, zone) === local) ?? before;
}

export class Calendar {
  skips = new Set();
  holidays = new Set();
  moves = new Map();
  paused = false;

  /** `rule` has `hours`, `everyDays` and `count`. Each occurrence is at half past one of its hours. */
  constructor(start, rule, zone) {
    Object.assign(this, { start, rule, zone, mark: start - 1, gone: start - 1 });
  }

  all() {
    const { hours, everyDays, count } = this.rule;
    const days = Array.from({ length: 90 }, (_, index) => this.start - (this.start % DAY) + index * everyDays * DAY);
    const times = days.flatMap((day) => hours.map((hour) => day + (hour + 0.5) * HOUR));
    return times.filter((local) => local >= this.start).slice(0, count);
  }

  ahead() {
    return this.all().filter((local) => local > this.mark);
  }

  timeOf(local) {
    return instantOf(this.moves.get(local) ?? local, this.zone);
  }

  isSkipped(local) {
    return this.skips.has(local) || this.holidays.has(local);
  }

  restore(local) {
    for (const kind of [this.skips, this.holidays, this.moves]) kind.delete(local);
  }

  /** A holiday covers whatever any rule may have in it. */
  setHoliday(firstDay, days, isOn) {
    for (let local = firstDay + HOUR / 2; local < firstDay + days * DAY; local += HOUR) {
      this.restore(local);
      if (isOn) this.holidays.add(local);
    }
  }

  /** The new rule goes on after now. An occurrence that was put off until later still goes, if the new rule has it. */
  setRule(rule, now) {
    const [next] = this.ahead();
    this.rule = rule;
    const all = this.all();
    for (const local of [...this.skips, ...this.moves.keys()])
      if (!all.includes(local)) this.skips.delete(local) || this.moves.delete(local);
    this.mark = this.gone;
    const passed = this.ahead().filter((local) => instantOf(local, this.zone) <= now);
    this.mark = passed.includes(next) ? next - 1 : (passed.at(-1) ?? this.mark);
  }

  /** Passes over what was to go by `time`, and gives those. */
  passOver(time) {
    const passed = [];
    for (const local of this.ahead()) {
      if (this.timeOf(local) > time) break;
      passed.push(local);
      this.mark = local;
    }
    return passed;
  }

  /** What ticks from `first` to `last` do. One message stands for all that are late together. */
  run(first, last) {
    const done = { sent: [], skipped: [], collapsed: [] };
    for (let [local] = this.ahead(); local && !this.paused && this.timeOf(local) <= last; [local] = this.ahead()) {
      this.mark = this.gone = local;
      const at = Math.max(this.timeOf(local), first);
      if (this.isSkipped(local)) done.skipped.push(this.timeOf(local));
      else {
        done.sent.push({ occurrence: nameOf(local), at });
        done.collapsed.push(...this.passOver(at));
      }
    }
    return done;
  }
}
