// The export writes this module.

import type { Settings } from "../engine/site.js";

export const SETTINGS: Settings;
/** The core's code and the net's file, in the form that the entry point reads. */
export const CORE: string;
export const NET: string;
