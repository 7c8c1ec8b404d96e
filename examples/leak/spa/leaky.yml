# yaml-language-server: $schema=../../../schemas/leak-scenario.schema.json
name: spa-leaky
url: index.html
steps:
  - { action: open, target: OpenCart }
  - { action: close, target: CloseCart }
