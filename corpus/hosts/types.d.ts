/** One round of a Node case. `number` counts from 0. */
type Round = (fixed: boolean, number: number) => any;
type AsyncRound = (fixed: boolean, number: number) => Promise<void>;

// The cases are checked without their libraries, which only a run installs.
declare module "*";
