import { decodeBase64Url, encodeBase64Url } from "hono/utils/encode";
import { expect, test } from "vitest";
import { decrypt } from "../../src/testing/providers/push/decrypt.ts";

// The example in section 5 of RFC 8291.
const BODY =
  "DGv6ra1nlYgDCS1FRnbzlwAAEABBBP4z9KsN6nGRTbVYI_c7VJSPQTBtkgcy27mlmlMoZIIgDll6e3vCYLocInmYWAmS6TlzAC8wEqKK6PBru3jl7A_yl95bQpu6cVPTpK4Mqgkf1CXztLVBSt2Ks3oZwbuwXPXLWyouBWLVWGNWQexSgSxsj_Qulcy4a-fN";
const PUBLIC_KEY = "BCVxsr7N_eNgVRqvHtD0zTZsEc6-VV-JvLexhqUzORcxaOzi6-AYWXvTBHm4bjyPjs7Vd8pZGH6SRpkNtoIAiw4";
const PRIVATE_KEY = "q1dXpw3UpT5VOmu_cf_v6ih07Aems3njxI-JWgLcM94";
const AUTH = "BTBZMqHH6r4Tts7J_aSIgg";

test("the code that reads pushes in these tests reads the example of RFC 8291, and only with its secret", async () => {
  const publicKey = decodeBase64Url(PUBLIC_KEY);
  const [x, y] = [1, 33].map((at) => encodeBase64Url(publicKey.slice(at, at + 32).buffer).replaceAll("=", ""));
  const jwk = { kty: "EC", crv: "P-256", x, y, d: PRIVATE_KEY };
  const privateKey = await crypto.subtle.importKey("jwk", jwk, { name: "ECDH", namedCurve: "P-256" }, false, [
    "deriveBits",
  ]);
  const read = (auth) => decrypt(decodeBase64Url(BODY), { privateKey, publicKey, auth });

  expect(await read(decodeBase64Url(AUTH))).toBe("When I grow up, I want to be a watermelon");
  await expect(read(new Uint8Array(16))).rejects.toThrow();
});
