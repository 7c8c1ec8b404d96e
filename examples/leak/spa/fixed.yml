# yaml-language-server: $schema=../../../schemas/leak-scenario.schema.json
name: spa-fixed
url: index.html?fixed
steps:
  - { action: open, target: OpenCart }
  - { action: close, target: CloseCart }
