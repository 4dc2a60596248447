import { HOUR, MINUTE, startOfMinute } from "../../src/schedule/time.ts";

const hook = (url) => ({ type: "webhook", url });
const email = (to) => ({ type: "email", to });
const slack = { type: "slack", channel: "C0123" };
const several = (count, row) => Array.from({ length: count }, (_, index) => row(1040 + index));

export async function insert(deployment, row) {
  const values = Object.values(row).map((value) => (typeof value === "object" ? JSON.stringify(value) : value));
  await deployment.sql(`INSERT INTO notifications (${Object.keys(row)}) VALUES (${values.map(() => "?")})`, ...values);
}

/** Rows of most kinds, put through a real tick while one receiver is down. The earlier activity is made up. */
export async function fillWithSamples(deployment) {
  const now = Date.now();
  const rows = [
    {
      id: "booking-41",
      title: "Your call starts in an hour",
      channels: [slack, email("ada@example.com")],
      user_id: "u_17",
    },
    {
      id: "booking-42",
      title: "Your booking is confirmed",
      body: "Room 4, Tuesday at 10:00.",
      data: { booking: 42 },
      tag: "bookings",
      user_id: "u_17",
      channels: [email("ada@example.com"), slack, hook("https://crm.example.com/status/500")],
    },
    {
      id: "standup",
      title: "Stand-up in ten minutes",
      channels: [slack],
      recurrence: "50 8 * * mon-fri",
      timezone: "Europe/Paris",
    },
    {
      id: "trial-17",
      title: "Your trial ends tomorrow",
      channels: [email("ada@example.com")],
      next_fire_at: now + 5 * HOUR,
      user_id: "u_17",
    },
    { id: "report", title: "Weekly report", channels: [slack], recurrence: "0 25 * * *" },
    ...several(3, (n) => ({
      id: `export-${n}`,
      title: `Export ${n} is ready`,
      channels: [hook("https://old.example.com/status/410")],
      tag: "exports",
      tenant: "acme",
    })),
    ...several(8, (n) => ({
      id: `invoice-${n}`,
      title: `Invoice ${n} is due`,
      channels: [hook("https://billing.example.com/hooks")],
      tag: "invoices",
    })),
  ];
  for (const row of rows) await insert(deployment, row);
  await deployment.sql(
    "INSERT INTO duebell_suppressions (address, topic, reason, expires_at) VALUES (?, 'offers', 'unsubscribed', NULL), (?, '', 'manual', ?)",
    "ada@example.com",
    "bob@example.com",
    now - HOUR,
  );
  deployment.hostsDown.add("billing.example.com");
  await deployment.tick();

  const minutes = Array.from({ length: 60 }, (_, ago) => {
    const minute = startOfMinute(now) - ago * MINUTE;
    const delivered = Math.round(150 + 45 * Math.sin(ago / 7) + ((ago * 37) % 41) + (minute % (15 * MINUTE) ? 0 : 130));
    const failed = ago >= 9 && ago <= 13 ? 18 + ((ago * 11) % 30) : Number(ago % 17 === 3);
    const mean = 900 + delivered * 6 + failed * 60;
    return [minute, delivered, failed, delivered * mean, Math.round(mean * (1.8 + (ago % 5) / 10))];
  });
  await deployment.sql(
    `REPLACE INTO duebell_activity (minute, claimed, delivered, failed, deferred, dead_lettered, lateness_sum_ms, lateness_max_ms)
     SELECT value ->> 0, value ->> 1, value ->> 1, value ->> 2, 0, 0, value ->> 3, value ->> 4 FROM json_each(?)`,
    JSON.stringify(minutes),
  );
}
