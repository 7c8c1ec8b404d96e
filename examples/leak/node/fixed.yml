# yaml-language-server: $schema=../../../schemas/leak-scenario.schema.json
name: node-fixed
app: [node, service.js, --fixed]
ready: { stdout: listening }
steps:
  - { action: http, url: "http://127.0.0.1:{port}/cart", status: 200 }
