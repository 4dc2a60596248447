import { expect, test } from "vitest";

const SOURCES = import.meta.glob("../src/*/**/*.ts", { query: "?raw", import: "default", eager: true });

test("no folder of src imports one that imports it, however indirectly", () => {
  const imports = new Map();
  for (const [path, text] of Object.entries(SOURCES)) {
    const folder = path.split("/")[2];
    for (const [, target] of text.matchAll(/from "(\.[^"]+)"/g)) {
      const [, top, other] = new URL(target, `file:///test/${path}`).pathname.split("/");
      if (top === "src" && other !== folder) imports.set(folder, (imports.get(folder) ?? new Set()).add(other));
    }
  }
  const inCycles = [...imports].flatMap(([folder, direct]) => {
    const reached = new Set(direct);
    for (const one of reached) for (const next of imports.get(one) ?? []) reached.add(next);
    return reached.has(folder) ? folder : [];
  });
  expect([...imports.get("run")]).toEqual(expect.arrayContaining(["planner", "sender"]));
  expect(imports.get("planner")).not.toContain("sender");
  expect(imports.get("sender")).not.toContain("planner");
  expect(inCycles).toEqual([]);
});
