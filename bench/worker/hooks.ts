import plain from "../../src/index.ts";
import { webPush } from "../../src/push/index.ts";
import { batched } from "../../src/runtime/batched.ts";
import type { Env } from "../../src/runtime/env.ts";
import { readText } from "../../src/runtime/settings.ts";
import { createWorker } from "../../src/worker.ts";

/** The one query that each hook makes. Every key comes back as it was given. */
async function query({ NOTIFICATIONS_DB: db }: Env, keys: string[]): Promise<string[]> {
  const statement = db.prepare("SELECT value FROM json_each(?)").bind(JSON.stringify(keys));
  return (await db.batch<{ value: string }>([statement])).flatMap(({ results }) => results.map(({ value }) => value));
}

/** The browser's keys in the example of RFC 8291. */
const DEVICE_KEYS = {
  p256dh: "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4",
  auth: "BTBZMqHH6r4Tts7J_aSIgg",
};

const push = webPush<Env>({
  subscriptions: batched(async (users, { env: { NOTIFICATIONS_DB: db } }) => {
    const [found] = await db.batch<{ url: string }>([db.prepare("SELECT url FROM push_service")]);
    const service = found?.results[0]?.url.replace("http:", "https:");
    return users.map((user) => [{ endpoint: `${service}/${user}`, keys: DEVICE_KEYS }]);
  }),
});

const WORKERS = {
  push: createWorker<Env>({ channels: [push] }),
  limits: createWorker<Env>({ limits: [{ topics: ["news"], most: 3, within: "7d" }] }),
  staff: createWorker<Env>({ authorize: () => ({ name: "benchmark", role: "operator" }) }),
  customers: createWorker<Env>({
    resolveSecret: batched(async (wanted, env) => {
      const names = await query(
        env,
        wanted.map(({ name }) => name),
      );
      return names.map((name) => `whsec_${btoa(name.padEnd(32, "-"))}`);
    }),
    onOutcome: batched(
      async (events, { env }) =>
        void (await query(
          env,
          events.map(({ key }) => key),
        )),
    ),
  }),
  prepare: createWorker<Env>({
    prepare: batched(async (rows, { env }) => {
      const ids = await query(
        env,
        rows.map(({ id }) => id),
      );
      return ids.map((id) => ({ title: `Prepared for ${id}` }));
    }),
  }),
};

/** The setting `HOOKS` names a Worker that has hooks. */
export function workerFor(env: Env) {
  return WORKERS[readText(env, "HOOKS") as keyof typeof WORKERS] ?? plain;
}
