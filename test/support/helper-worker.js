import { DurableObject, WorkerEntrypoint } from "cloudflare:workers";

export class Counter extends DurableObject {
  add(a, b) {
    return a + b;
  }
}

export default class extends WorkerEntrypoint {
  get name() {
    return "helper";
  }

  add(a, b) {
    return a + b;
  }

  fetch() {
    return new Response("fetched");
  }
}
