# Run it with `firsthand leak FILE`. Paths are relative to this file, and no shell is involved.
name: open-close-cart

# What to measure, one of: `app` to start a program, `pid` for one that runs, `url` for a page in Chromium.
app: [dotnet, bin/Shop.dll]
ready: { stdout: ready } # or { http: "http://127.0.0.1:{port}/health" }

warmup: 1 # rounds before the baseline
budget: 60 # seconds for up to 2,000 rounds; or give `iterations`, to play at most three times that many
timeout: 30 # seconds for the start, and for each step

# Steps that are taken once, before the first round. HTTP steps keep their cookies.
# setup:
#   - { action: http, url: "http://127.0.0.1:{port}/login", body: "user=test" }

# One round: a cycle that should leave nothing behind.
steps:
  - { action: send, line: open, expect: opened } # a line to stdin, then wait for text on stdout
  - { action: send, line: close, expect: closed }
  # - { action: http, url: "http://127.0.0.1:{port}/cart", status: 200 } # {port} is where the app listens
  # - { action: exec, argv: [./drive.sh] } # for a page, {browser} is the address of the browser
  # - { action: click, target: CloseCart } # the id of a control; a page's can have a CSS `selector` instead
  # - { action: wait, ms: 200 }
  # A page also has `type` with `text`, `goto` with `url`, and `back`.

# Growth that you know of and accept.
# ignore:
#   - { holder: Shop.Audit.Entries, reason: emptied every night }

# Without suspects everything is watched. With them, only they are judged.
# suspects:
#   - { type: Shop.CartView, rule: RUNTIME-LEAK-SUBSCRIPTION, location: src/CartView.cs, line: 12 }
