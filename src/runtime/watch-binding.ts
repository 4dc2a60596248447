// Wraps a binding so that its calls can be counted. D1 is known by its methods. On any other binding, a call is
// whatever answers with a promise.

export interface Watcher {
  /** Before a method that may make a call. It refuses the call by throwing. */
  mayCall?(isD1: boolean): void;
  called(call: PromiseLike<unknown>, isD1: boolean): void;
}

const D1_CALLS = ["first", "run", "all", "raw", "batch", "exec", "dump"];
/** The runtime takes only its own objects as arguments, so a wrapper that is passed back is unwrapped. */
const wrapped = new WeakMap<object, object>();

/** Gives any value of `env` that is no binding, such as a JSON variable, as it is. */
export function watchBinding<Value>(value: Value, watcher: Watcher): Value {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  const isPlain = Object.getPrototypeOf(value) === Object.prototype;
  if (isPlain && !Object.values(value).some((member) => typeof member === "function")) return value;
  return watch(value, isD1(value), watcher);
}

/** A service binding seems to have a method of every name. */
export function isD1(value: unknown): boolean {
  return hasMethod(value, "prepare") && !hasMethod(value, "fetch");
}

/** `method` says whose method `target` is, if it is one. */
function watch<Target extends object>(
  target: Target,
  ofD1: boolean,
  watcher: Watcher,
  method?: { of: object; name: string | symbol },
): Target {
  const wrapper = new Proxy(target, {
    get(_, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member !== "function" || name === "constructor") return member;
      return watch(member, ofD1, watcher, { of: target, name });
    },
    apply(_, __, args: unknown[]) {
      if (!ofD1 || D1_CALLS.includes(String(method?.name))) watcher.mayCall?.(ofD1);
      const given = args.map((arg) => (ofD1 && Array.isArray(arg) ? arg.map(unwrap) : unwrap(arg)));
      const result: unknown = Reflect.apply(target as () => unknown, method?.of, given);
      if (hasMethod(result, "then")) watcher.called(result as PromiseLike<unknown>, ofD1);
      // A statement or a session of D1's, or the stub of a Durable Object.
      else if (hasMethod(result, ofD1 ? "bind" : "fetch") || isD1(result))
        return watch(result as object, ofD1, watcher);
      return result;
    },
  });
  wrapped.set(wrapper, target);
  return wrapper;
}

function unwrap(value: unknown): unknown {
  return wrapped.get(value as object) ?? value;
}

function hasMethod(value: unknown, name: string): boolean {
  return typeof (value as Record<string, unknown> | null | undefined)?.[name] === "function";
}
