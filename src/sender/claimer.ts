// Finds the lanes to serve, and claims sends from their lines.

import { failed } from "../channels/outcome.ts";
import { InvalidInput } from "../input/invalid-input.ts";
import { groupBy } from "../notification/group-by.ts";
import { CRASHED, WHY_CRASHED } from "../notification/send.ts";
import { constant, mapResult, type Operation, together } from "../runtime/database.ts";
import type { Lease } from "../runtime/lease.ts";
import type { Run } from "../runtime/run.ts";
import { SECOND } from "../schedule/time.ts";
import type { Channels } from "../sends/channels.ts";
import { readSlots } from "../sends/destinations.ts";
import { readSuppressions, type Suppressions } from "../sends/suppression.ts";
import { type Batch, formBatches, type Routed } from "./batch.ts";
import { type End, handedBack, isTooLate, unsent } from "./end.ts";
import type { Lane } from "./lane.ts";
import type { Lanes } from "./lanes.ts";
import { type Binding, bindingsOf } from "./open-request.ts";
import { findSecondSends } from "./same-address.ts";
import {
  type Claim,
  type ClaimedSend,
  CRASHES_OF_SUSPECT,
  claimByKeys,
  claimFromLines,
  type Wish,
} from "./sql/claims.ts";
import { type FoundLane, findLanes, findLanesOf, takeLanes } from "./sql/lanes.ts";

/** A look reads twice as many of a channel's lanes as were last claimed from, within these bounds. */
const LANES_READ = { least: 20, most: 400 };
/** A suspect that has killed three more runs is given up. */
const MOST_CRASHES = CRASHES_OF_SUSPECT + 3;

export interface Claimed {
  requests: { lane: Lane; sends: Batch }[];
  suppressions: Suppressions;
  /** The sends that end before they are put in a request. */
  ends: { lane: Lane; end: End }[];
  suspects: Suspect[];
}

/**
 * A send can kill the invocation that works on it, as through a hook that runs out of memory. All that were claimed at the
 * time are then taken over, and the same happens again. To find the one at fault, those that have been through this twice
 * are set aside, and tried one at a time, each with its count of crashes raised beforehand.
 */
export interface Suspect {
  lane: Lane;
  send: ClaimedSend;
}

export class Claimer {
  readonly #run: Run;
  readonly #lease: Lease;
  readonly #channels: Channels;
  readonly #lanes: Lanes;
  readonly #lanesLastClaimed = new Map<string, number>();
  #claims = 0;

  constructor(run: Run, lease: Lease, channels: Channels, lanes: Lanes) {
    this.#run = run;
    this.#lease = lease;
    this.#channels = channels;
    this.#lanes = lanes;
  }

  /** The lanes that have a free send and whose time comes by `upTo`, the oldest first. With `only`, those of these rows. */
  look(upTo: number, only: string[] | undefined): Operation<Lane[]> {
    const types = [...this.#channels.keys()];
    const limitOf = (type: string) =>
      Math.min(LANES_READ.most, Math.max(LANES_READ.least, 2 * (this.#lanesLastClaimed.get(type) ?? 0)));
    const reads = only ? [findLanesOf(only, types)] : types.map((type) => findLanes(type, upTo, limitOf(type)));
    return mapResult(together(...reads), (all) => this.#withWork(all.flat()));
  }

  #withWork(given: FoundLane[]): Lane[] {
    const found = given.toSorted((a, b) => a.rank - b.rank || (a.next_at ?? 0) - (b.next_at ?? 0));
    const lanes = this.#lanes.adopt(found);
    const withWork = lanes.filter((_, index) => found[index]?.has_work);
    // The others are providers of those, or have had their lines emptied by cancellations.
    const inUse = new Set(withWork.flatMap(({ path }) => path));
    for (const lane of lanes) if (!inUse.has(lane)) this.#lanes.touch(lane);
    return withWork;
  }

  /** Claims up to so many sends on each lane. On a lane that is held, that is a probe, from each end of the line in turn. */
  async claim(wanted: Map<Lane, number>): Promise<Claimed> {
    const lanes = [...wanted.keys()];
    for (const [type, some] of groupBy(lanes, ({ channel }) => channel.type))
      this.#lanesLastClaimed.set(type, some.length);
    const wishes = [...wanted].map(([lane, sends]): Wish => {
      const failures = lane.path.reduce((sum, { state }) => sum + state.failures, 0);
      const paced = lane.provider.spec.spacingMs ? lane.provider.name : undefined;
      return { lane: lane.name, paced, take: !lane.isHeld ? sends : failures % 2 === 0 ? "front" : "back" };
    });
    const isChecked = lanes.some(({ channel }) => channel.journal || channel.showsRepeats);
    const claim = await this.#call(lanes, claimFromLines(wishes, this.#nextClaim(), isChecked));

    const isSuspect = ({ crashes }: ClaimedSend) => crashes >= CRASHES_OF_SUSPECT;
    const claimed = await this.#admit(lanes, { ...claim, sends: claim.sends.filter((send) => !isSuspect(send)) });
    for (const send of claim.sends.filter(isSuspect)) {
      const lane = lanes.find(({ name }) => name === send.lane) as Lane;
      if (send.crashes < MOST_CRASHES) claimed.suspects.push({ lane, send });
      else claimed.ends.push({ lane, end: unsent(send, failed("permanent", CRASHED, WHY_CRASHED)) });
    }
    return claimed;
  }

  async claimSuspect({ lane, send }: Suspect): Promise<Claimed> {
    return this.#admit([lane], await this.#call([lane], claimByKeys([send], this.#nextClaim(), send.key)));
  }

  /** Rule 7: a paced provider is taken in the same call, and no send is claimed on one that another run is working. */
  async #call(lanes: Lane[], claiming: Operation<Claim>): Promise<Claim> {
    const paced = lanes.filter(({ provider }) => provider.spec.spacingMs);
    const namesOf = (some: Lane[]) => [...new Set(some.map(({ name }) => name))];
    const providers = namesOf(paced.map(({ provider }) => provider));
    const taking = takeLanes(providers, namesOf(paced.flatMap(({ path }) => path)), this.#lease);
    const [found, claim] = await this.#run.db.run(together(taking, claiming));
    this.#lanes.adopt(found);
    return claim;
  }

  #nextClaim() {
    return { lease: this.#lease, claim: ++this.#claims };
  }

  async #admit(lanes: Lane[], claim: Claim): Promise<Claimed> {
    const { db, clock } = this.#run;
    const bindings = bindingsOf(claim.openRequests, clock.now());
    const sends = [...claim.sends, ...(await this.#claimRestOfBatches(claim.sends, bindings))];
    const byLane = groupBy(sends, ({ lane }) => lane);
    const read = lanes.map((lane) => {
      const own = byLane.get(lane.name) ?? [];
      return { lane, all: own.map((send) => this.#route(send, bindings.get(send.key))) };
    });
    const routed = read.flatMap(({ all }) => all.filter((one) => "route" in one));
    const [suppressions, seconds] = await db.run(
      together(
        claim.anySuppressed ? readSuppressions(routed) : constant<Suppressions>(new Map()),
        await findSecondSends(routed, this.#channels, this.#lease.runId, clock.now()),
      ),
    );
    const admitted = read.map(({ lane, all }) => ({
      lane,
      all: all.map((one) => ("route" in one && seconds.get(one.key)) || one),
    }));
    return {
      requests: admitted.flatMap(({ lane, all }) => {
        const sends = all.filter((one) => "route" in one);
        return formBatches(sends, lane.batchSize).map((sends) => ({ lane, sends }));
      }),
      suppressions,
      ends: admitted.flatMap(({ lane, all }) => all.flatMap((end) => ("state" in end ? { lane, end } : []))),
      suspects: [],
    };
  }

  /** A batch whose outcome is unknown is tried again with all its members, wherever they stand in the line. */
  async #claimRestOfBatches(sends: ClaimedSend[], bindings: Map<string, Binding>): Promise<ClaimedSend[]> {
    const claimed = new Set(sends.map(({ key }) => key));
    const isBound = (binding: Binding | undefined): binding is Binding =>
      binding !== undefined && !binding.whyNot && !binding.request.is_in_flight;
    const laneOf = new Map(
      sends
        .map(({ key, lane }) => [bindings.get(key), lane] as const)
        .flatMap(([binding, lane]) => (isBound(binding) ? [[binding.request.key, lane] as const] : [])),
    );
    const missing = [...bindings].filter(
      ([key, one]) => isBound(one) && laneOf.has(one.request.key) && !claimed.has(key),
    );
    if (missing.length === 0) return [];
    const wanted = missing.map(([key, { request }]) => ({ key, lane: laneOf.get(request.key) ?? "" }));
    return (await this.#run.db.run(claimByKeys(wanted, this.#nextClaim()))).sends;
  }

  #route(send: ClaimedSend, binding: Binding | undefined): Routed | End {
    const now = this.#run.clock.now();
    if (isTooLate(send, now)) return handedBack(send);
    // Two requests under one key could refuse each other. And the answer may show that a send which was left out has arrived.
    if (binding?.request.is_in_flight) return handedBack(send, now + SECOND);
    const { destination, replaced } = readSlots(send, this.#channels);
    const { route } = destination;
    if (route instanceof InvalidInput)
      return unsent({ ...send, destination }, failed("permanent", "invalid", route.message));
    return { ...send, destination, route, replaced, binding };
  }
}
