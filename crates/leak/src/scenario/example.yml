# Run it with `firsthand leak FILE`. Paths are relative to this file, and no shell is involved.
name: open-close-cart

# What to measure, one of: `app` to start a program, `pid` for one that runs, `url` for a page in Chromium.
app: [dotnet, bin/Shop.dll]
ready: { stdout: ready } # or { http: "http://127.0.0.1:{port}/health" }

warmup: 1 # rounds before the baseline
iterations: 10 # rounds to measure; what grows is followed for up to twice as many more
threshold: 0.5 # instances that may be kept per round
timeout: 30 # seconds for the start, and for each step

# One round: a cycle that should leave nothing behind.
steps:
  - { action: send, line: open, expect: opened } # a line to stdin, then wait for text on stdout
  - { action: send, line: close, expect: closed }
  # - { action: http, url: "http://127.0.0.1:{port}/cart", status: 200 } # {port} is where the app listens
  # - { action: exec, argv: [./drive.sh] }
  # - { action: click, target: CloseCart } # the id of a control; `open` and `close` do the same
  # - { action: wait, ms: 200 }

# Without suspects everything is watched. With them, only they are judged.
# suspects:
#   - { type: Shop.CartView, rule: RUNTIME-LEAK-SUBSCRIPTION, location: src/CartView.cs, line: 12 }
