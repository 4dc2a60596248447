// What lies between the Worker and the providers. It deals each request its fate, and tells the model what arrived.

import { currentInvocation, SECOND, status } from "../../support/world.ts";
import { INCOMING_PATH, POISON } from "./history.ts";
import { mayBeUnmarked } from "./model.ts";

const TRAVEL_MS = { slow: 1500, "accepted after the timeout": 12 * SECOND };
const REFUSALS = {
  429: () => status(429, { "retry-after": "1" }),
  "long 429": () => status(429, { "retry-after": "90" }),
  500: () => status(500),
  "bad credential": () => Response.json({ ok: false, error: "invalid_auth" }, { status: 401 }),
};

export const connectionLost = () => new Error("Network connection lost.");

function identify(channel, address, title, body) {
  const [id, version] = title.split(" v");
  return { channel, address, id, version: Number(version), occurrence: Number(body) };
}

const fromEmail = ({ to, subject, text }) => identify("email", to, subject, text);

/** The messages that a request carries: none, if it only reads Slack's history. */
async function readMessages(channel, request) {
  if (request.url.includes("conversations.")) return [];
  const json = await request.clone().json();
  if (channel === "email") return [json].flat().map(fromEmail);
  if (channel === "slack") return [identify(channel, json.channel ?? INCOMING_PATH, ...json.text.split("\n"))];
  return [identify(channel, request.url, json.data.title, json.data.body)];
}

export function createNetwork(world, model, fates, count) {
  const postsInTheAir = new Set();
  const journeys = [];
  const frozenBodies = new Map();
  const network = { fates: [...fates], outage: null, poisoned: true, carry, quiet: () => Promise.allSettled(journeys) };
  const keysToFail = new Set();
  /** By key, the requests that Resend itself has failed, or has accepted but for one e-mail. */
  const refused = new Map();
  world.resend.failsOn = (emails, key) =>
    keysToFail.delete(key) || (network.poisoned && emails.some(({ to }) => to === POISON.to));

  async function carry(request, proceed, invocation) {
    if (request.signal.aborted) throw request.signal.reason;
    const channel = /slack/.test(request.url) ? "slack" : /resend/.test(request.url) ? "email" : "webhook";
    const fate = network.outage === channel ? "500" : (network.fates.shift() ?? "ok");
    const messages = await readMessages(channel, request);
    const key = request.headers.get("webhook-id") ?? request.headers.get("idempotency-key");
    const sending = { channel, key, invocation, signal: request.signal, heard: false };
    if (messages.length > 0) model.checkWanted(messages, sending, world.time.now);
    if (fate === "500 from behind the key" && channel !== "email") return status(500);
    if (fate === "500 from behind the key") keysToFail.add(key);
    if (messages.length > 1) count(frozenBodies.has(key) ? "e-mail batch repeated" : "e-mail batch");
    frozenBodies.set(key, true);
    if (REFUSALS[fate]) return REFUSALS[fate]();

    const abort = new Promise((_, reject) => request.signal.addEventListener("abort", () => reject(connectionLost())));
    abort.catch(() => undefined);
    if (fate === "hang") return abort;
    // A request that has left travels on, whatever becomes of its invocation.
    const journey = currentInvocation.run(undefined, () => arrive(messages, sending, TRAVEL_MS[fate], proceed));
    journeys.push(journey);
    const response = await Promise.race([journey, abort]);
    if (fate === "accepted, then hang") return abort;
    if (fate === "accepted, then cut off") throw connectionLost();
    if (fate === "accepted, then 500") return status(500);
    sending.heard = true;
    return Object.assign(response, { sending });
  }

  async function arrive(messages, sending, travelMs, proceed) {
    const isPost = sending.channel === "slack" && messages.length > 0;
    if (isPost) postsInTheAir.add(sending);
    if (travelMs) await world.time.sleep(travelMs);
    postsInTheAir.delete(sending);
    // No search can find a post that was given up on and has yet to land, and an incoming webhook has no search.
    if (messages.length === 0 || (isPost && messages[0].address.startsWith("/services/")))
      for (const post of postsInTheAir) post.overtaken ||= post.signal.aborted;
    if (sending.channel === "webhook") sending.marked = await isMarked(messages[0], sending.key);

    const response = await proceed();
    keysToFail.delete(sending.key);
    if (sending.channel === "email") await followKey(messages, sending, response);
    for (const message of await findAccepted(messages, sending, response)) {
      count(model.accept(message, sending, world.time.now));
    }
    return response;
  }

  /** A 409 says only that the key has had another body. If Resend's refusal of that body was lost, nothing can show it. */
  async function followKey(messages, sending, response) {
    const earlier = refused.get(sending.key) ?? [];
    const isFailure = response.status >= 500;
    if (isFailure || (await response.clone().json()).errors?.length > 0)
      refused.set(sending.key, [...earlier, { sending, isFailure }]);
    sending.keyHasFailed = () => (refused.get(sending.key) ?? []).some(({ isFailure }) => isFailure);
    if (response.status !== 409) return;
    count("e-mail key taken");
    if (earlier.length > 0 && earlier.every(({ sending }) => mayBeUnmarked(sending)))
      for (const message of messages) count(model.presumeSent(message));
  }

  async function isMarked({ id }, key) {
    if (!model.debts(id).some(({ accepted }) => accepted.some((earlier) => earlier.key === key))) return false;
    const markers = await world.sql("SELECT 1 FROM delivery_log WHERE delivery_key = ? AND outcome = 'delivered'", key);
    return markers.length > 0;
  }

  const counted = new Set();
  async function findAccepted(messages, { channel, key }, response) {
    if (channel === "email") {
      const fresh = world.resend.emails.filter((email) => email.idempotencyKey === key && !counted.has(email));
      for (const email of fresh) counted.add(email);
      if (response.ok && fresh.length === 0) count("e-mail repeat collapsed");
      return fresh.map(fromEmail);
    }
    if (!response.ok) return [];
    const text = channel === "slack" ? await response.clone().text() : "";
    if (messages.length === 0) count("Slack history searched");
    return text.includes('"ok":false') ? [] : messages;
  }

  return network;
}
