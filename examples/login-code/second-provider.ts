import { cloudflareEmail, createWorker, type Env } from "duebell";

interface AppEnv extends Env {
  EMAIL: SendEmail;
}

export const duebell = createWorker<AppEnv>({ transports: { backup: cloudflareEmail((env) => env.EMAIL) } });

export async function sendLoginCode(to: string, code: string, env: AppEnv, ctx: Pick<ExecutionContext, "waitUntil">) {
  await duebell.client(env, ctx).schedule({
    title: `Your login code is ${code}`,
    channels: [
      { type: "email", to },
      { type: "email", to, transport: "backup", fallback: "0s" },
    ],
    priority: "high",
    backoff: "2s,5s,15s",
    expires_after_ms: 5 * 60_000,
    on_expiry: "discard",
  });
}
