import { hook, MINUTE, status, T0 } from "../support/world.ts";

export const OPS = hook("alerts", "ops.example.com");
/** Collects the alerts that reach `OPS`, and lets `answer` stand in for every other host. */
export function listen(world, answer = () => undefined) {
  const alerts = [];
  world.onFetch = async (request, proceed) => {
    if (request.url !== OPS.url) return answer(request) ?? proceed();
    const { title, body, data } = (await request.json()).data;
    alerts.push({
      title,
      body,
      what: `${data.topic} ${data.change}`,
      minute: Math.floor((world.time.now - T0) / MINUTE),
    });
    return status(204);
  };
  return alerts;
}

export const failPlanning = ({ statements }, proceed) =>
  statements.some(({ sql }) => sql.includes("AS has_begun")) ? Promise.reject(new Error("disk on fire")) : proceed();
