// Quiet hours and a weekly limit, kept in one place for every row that the app inserts.

import { createWorker } from "duebell";

export default createWorker({
  limits: [{ topics: ["tips", "news"], most: 3, within: "7d" }],

  prepare({ timezone, priority }) {
    if (priority === "high") return;
    const hour = Number(new Date().toLocaleString("en-GB", { timeZone: timezone, hour: "numeric" }));
    if (hour >= 8 && hour < 22) return;
    // Before midnight, the next morning is tomorrow's.
    const morning = new Date(Date.now() + (hour < 8 ? 0 : 12 * 3_600_000));
    return { until: `${morning.toLocaleDateString("sv", { timeZone: timezone })}T08:00` };
  },
});
