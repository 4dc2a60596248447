import { describe, expect, test } from "vitest";
import { createWorld, HOUR, hook, T0 } from "../support/world.ts";

const CHANNELS = JSON.stringify([{ ...hook(), payload: "data" }]);
const note = (id, data, key = '"data"') =>
  `{"id":"${id}","title":"data",${key} : ${data} ,"next_fire_at":${T0 + HOUR},"channels":${CHANNELS}}`;

async function recording() {
  const world = await createWorld({ settings: { KEEP_SENT_DAYS: 1 } });
  const bodies = [];
  world.onFetch = async (request) => bodies.push(await request.text()) && new Response();
  const send = (method, path, body) => world.request(`/v1/notifications${path}`, { method, body });
  return { world, bodies, send };
}

describe("data that is posted over HTTP is sent as it was written", () => {
  test.each([
    '{"907":19.90,"12":1.0}',
    '{\r\n\t"b": [1e3, -0, 12345678901234567890],\r\n\t"a": {"data": null}\r\n}',
    '{"name":"\\u00e9é\\/\\ud83d\\u0000","quote":"\\"}],:\\\\"}',
    '{"a":1,"a":2,"__proto__":{}}',
    "[ ]",
    "1.50",
    '""',
    "false",
  ])("%s", async (data) => {
    const { world, bodies, send } = await recording();
    await send("POST", "", note("one", data));
    await send("POST", "", `\ufeff [ ${note("first", data)} , ${note("second", data, '"data":0,"d\\u0061ta"')} ]\n`);
    await send("PUT", "/put", note("put", data));
    await send("POST", "", note("patched", "0"));
    await send("PATCH", "/patched", `{"data":${data}}`);
    await send("PATCH", "/one", '{"title":"Another"}');
    await world.tick(T0 + HOUR);
    await send("POST", "/one/resend", "");
    await world.tick();
    expect(bodies).toEqual(Array(6).fill(data));
  });
});

test("null is no data, and a list of anything else is refused", async () => {
  const { send } = await recording();
  expect(await (await send("POST", "", note("a", "null"))).json()).toMatchObject({ field: "channels[0].payload" });
  for (const body of ['[null,1,"data",[{"data":1}]]', '"data"', '{"data":1}'])
    expect((await send("POST", "", body)).status).toBe(400);
});
