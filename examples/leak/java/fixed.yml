# yaml-language-server: $schema=../../../schemas/leak-scenario.schema.json
# Build it first: javac -d bin Editor.java
name: java-fixed
app: [java, -cp, bin, Editor, --fixed]
ready: { stdout: ready }
steps:
  - { action: send, line: open, expect: opened }
  - { action: send, line: close, expect: closed }
