// Runs in the app. It closes the inspector unless it keeps hearing from us.
//
// The wait is V8's own, so that it adds no timer or socket to the heap, does not keep the app
// from exiting, and is not affected by fake timers.
(() => {
  // An earlier reader's may still be waiting. Taking that one over keeps them from piling up.
  const KEY = Symbol.for("firsthand.lifeline");
  const WAIT_MS = 500;
  const PATIENCE = 8;
  const CLOSED = -1;
  if (Reflect.has(process, KEY)) {
    return Reflect.get(process, KEY).renew();
  }
  const cell = new Int32Array(new SharedArrayBuffer(4));
  let left = PATIENCE;
  const lifeline = {
    renew() {
      left = PATIENCE;
      return lifeline;
    },
    close() {
      left = CLOSED;
      Reflect.get(process, "_debugEnd")();
    },
  };
  // It counts waits and not time, since the app hears nothing while it writes a snapshot.
  const wait = () => {
    if (left === 0) {
      lifeline.close();
    }
    if (left === CLOSED) {
      Reflect.deleteProperty(process, KEY);
    } else {
      left -= 1;
      Reflect.get(Atomics, "waitAsync")?.(cell, 0, 0, WAIT_MS).value.then(wait);
    }
  };
  Object.defineProperty(process, KEY, { value: lifeline, configurable: true });
  wait();
  return lifeline;
})();
