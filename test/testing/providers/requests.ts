export const NOON = Date.UTC(2027, 0, 4, 12);
export function post(url: string, body: unknown, headers: Record<string, string> = {}): Request {
  const init = { body: JSON.stringify(body), headers: { "content-type": "application/json", ...headers } };
  return new Request(url, { method: "POST", ...init });
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}
