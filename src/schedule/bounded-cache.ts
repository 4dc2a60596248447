/** Remembers the results of `create`, forgetting the oldest beyond `limit`. A throw is not remembered. */
export function boundedCache<Value extends object>(
  limit: number,
  create: (key: string) => Value,
): (key: string) => Value {
  const values = new Map<string, Value>();
  return (key) => {
    const value = values.get(key) ?? create(key);
    values.set(key, value);
    for (const oldest of values.keys()) {
      if (values.size <= limit) break;
      values.delete(oldest);
    }
    return value;
  };
}
