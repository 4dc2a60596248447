export const texts = (world) => world.slack.messages.map(({ text }) => text);
/** Runs a tick, and `act` this long after its start. Gives the time at which it acted. */
export async function duringTick(world, afterMs, act) {
  const tick = world.startTick();
  await world.time.until(world.time.sleep(afterMs));
  const actedAt = world.time.now;
  await act();
  await world.time.until(tick.done);
  return actedAt;
}
