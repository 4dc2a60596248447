import { createWorker, type Env } from "duebell";

export const duebell = createWorker();

export async function sendLoginCode(to: string, code: string, env: Env, ctx: Pick<ExecutionContext, "waitUntil">) {
  const id = `login:${crypto.randomUUID()}`;
  await env.NOTIFICATIONS_DB.batch([
    // Your own statements go here, such as one that stores a hash of the code.
    ...duebell.statements(env).schedule({
      id,
      title: `Your login code is ${code}`,
      channels: [{ type: "email", to }],
      priority: "high",
      backoff: "2s,5s,15s",
      expires_after_ms: 5 * 60_000,
      on_expiry: "discard",
    }),
  ]);
  ctx.waitUntil(duebell.sendNow([id], env));
}
