// Attachments and headers as people and their mail libraries write them, put in the one spelling that is then checked.
// What cannot be read is left as it is, for the check to refuse by name.

type Fields = Record<string, unknown>;

const ALIASES = new Map([
  ["name", "filename"],
  ["contentType", "content_type"],
  ["type", "content_type"],
  ["contentId", "content_id"],
  ["cid", "content_id"],
  ["href", "path"],
  ["url", "path"],
]);
/** A recorder's media type has commas of its own, as in `video/webm;codecs=vp8,opus`. */
const DATA_URL = /^\s*data:([^,]*?(?:codecs=[\w.,"' -]{1,200}?(?=;\s*base64))?)\s*(;\s*base64\s*)?,(.*)$/is;

const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function tidyEmail(entry: Fields): Fields {
  const { headers, attachments } = entry;
  return {
    ...entry,
    ...(headers != null && { headers: tidyHeaders(headers) }),
    ...((Array.isArray(attachments) || isFields(attachments)) && {
      attachments: [attachments].flat().map(tidyAttachment),
    }),
  };
}

/** They may come as a list, of pairs or of objects with a name and a value. */
function tidyHeaders(headers: unknown): unknown {
  const pairs = Array.isArray(headers)
    ? headers.map((one): unknown => (isFields(one) ? [one.name ?? one.Name ?? one.key, one.value ?? one.Value] : one))
    : isFields(headers)
      ? Object.entries(headers)
      : undefined;
  const isPair = (pair: unknown): pair is [string, unknown] => Array.isArray(pair) && typeof pair[0] === "string";
  if (!pairs?.every(isPair) || new Set(pairs.map(([name]) => name)).size < pairs.length) return headers;
  return Object.fromEntries(
    pairs.flatMap(([name, value]) => {
      const text = typeof value === "number" || typeof value === "boolean" ? String(value) : value;
      // A long header is folded by starting its next line with a space.
      const unfolded = typeof text === "string" ? text.replace(/\r?\n[ \t]+/g, " ") : text;
      return value == null ? [] : [[name.trim().replace(/:$/, ""), unfolded]];
    }),
  );
}

function tidyAttachment(given: unknown): unknown {
  if (!isFields(given)) return given;
  const renamed = Object.entries(given).map(([name, value]) => {
    const alias = ALIASES.get(name);
    return [alias && !(alias in given) ? alias : name, value];
  });
  // Whether it is shown inline follows from its content_id.
  const { disposition: _, contentDisposition: __, encoding, ...file } = Object.fromEntries(renamed) as Fields;
  const { filename, content_id, content, path } = file;
  if (typeof filename === "string") file.filename = filename.replace(/.*[/\\](?=.)/s, "");
  if (typeof content_id === "string") file.content_id = content_id.trim().replace(/^cid:|^<|>$/gi, "") || null;

  const [, mediaType, isBase64, data] = DATA_URL.exec(String(content ?? path)) ?? [];
  if (data !== undefined) {
    const bytes = percentDecoded(data);
    const content_type = file.content_type ?? (mediaType?.includes("/") ? mediaType : undefined);
    return { ...file, content_type, path: content ? path : undefined, content: isBase64 ? bytes : btoa(bytes) };
  }
  if (isFields(content)) return { ...file, content: keepingBytesAndHeaders("content", content) };
  if (/^utf-?8$/i.test(String(encoding))) return { ...file, content: undefined, text: file.text ?? content };
  if (/^base64url$/i.test(String(encoding)) && typeof content === "string")
    return { ...file, content: content.replaceAll("-", "+").replaceAll("_", "/") };
  return encoding == null || /^base64$/i.test(String(encoding)) ? file : { ...file, encoding };
}

/** One character for each byte, as `btoa` takes them. */
function percentDecoded(text: string): string {
  return toBinary(new TextEncoder().encode(text)).replace(/%([\da-f]{2})/gi, (_, hex: string) =>
    String.fromCharCode(Number.parseInt(hex, 16)),
  );
}

function toBinary(bytes: Uint8Array): string {
  return Array.from(bytes, (byte) => String.fromCharCode(byte)).join("");
}

function bytesToBase64(bytes: Uint8Array): string {
  return btoa(toBinary(bytes));
}

/** For `JSON.stringify`, which would write bytes and `Headers` as objects that have lost them. */
export function keepingBytesAndHeaders(_key: string, value: unknown): unknown {
  if (value instanceof ArrayBuffer) return bytesToBase64(new Uint8Array(value));
  if (ArrayBuffer.isView(value)) return bytesToBase64(new Uint8Array(value.buffer, value.byteOffset, value.byteLength));
  // An encoding says how to read text, and bytes are about to become base64.
  if (isFields(value) && "encoding" in value && isFields(value.content)) return { ...value, encoding: undefined };
  if (isFields(value) && value.type === "Buffer" && Array.isArray(value.data))
    return bytesToBase64(Uint8Array.from(value.data));
  return value instanceof Headers || value instanceof Map ? Object.fromEntries(value) : value;
}
