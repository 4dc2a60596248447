import { batched, createWorker, type Env } from "duebell";
import { type PushDestination, type Subscription, webPush } from "duebell/push";

export interface AppEnv extends Env {
  APP_DB: D1Database;
}

export const push = webPush<AppEnv>({
  subscriptions: batched(async (users, { env }) => {
    const { results } = await env.APP_DB.prepare(
      "SELECT user_id, subscription FROM devices WHERE user_id IN (SELECT value FROM json_each(?))",
    )
      .bind(JSON.stringify(users))
      .all<{ user_id: string; subscription: string }>();
    return users.map((user) =>
      results.filter((row) => row.user_id === user).map((row): Subscription => JSON.parse(row.subscription)),
    );
  }),

  async onGone({ endpoint }, { env }) {
    await env.APP_DB.prepare("DELETE FROM devices WHERE endpoint = ?").bind(endpoint).run();
  },
});

export const duebell = createWorker<AppEnv>({ channels: [push] });

export function remind(env: AppEnv, user: { id: string; email: string }) {
  return duebell.client<PushDestination>(env).schedule({
    title: "Time for today's lesson",
    user_id: user.id,
    channels: [
      { type: "push", user: user.id, url: "/today" },
      { type: "email", to: user.email, fallback: "5m" },
    ],
  });
}
