# yaml-language-server: $schema=../../../schemas/leak-scenario.schema.json
# Build it first: dotnet build
name: aspnet-leaky
app: [dotnet, bin/Shop.dll, --urls, "http://127.0.0.1:0"]
ready: { http: "http://127.0.0.1:{port}/health" }
steps:
  - { action: http, url: "http://127.0.0.1:{port}/cart", status: 200 }
  - { action: http, url: "http://127.0.0.1:{port}/prices", method: POST }
