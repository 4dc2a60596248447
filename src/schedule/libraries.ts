// The two libraries that read rules. Loading them is most of the start-up of a Worker that only has the client, and
// most such Workers never see a rule. Validation is synchronous, so `import()` is no help. Instead the build replaces
// this file with one in which each function loads its library when it is first called: see scripts/build.ts.

import * as croner from "croner";
import * as rruleTemporal from "rrule-temporal";

export const loadCroner = () => croner;
export const loadRRuleTemporal = () => rruleTemporal;
