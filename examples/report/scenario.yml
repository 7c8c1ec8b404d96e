# yaml-language-server: $schema=../../schemas/leak-scenario.schema.json
# Build it first: dotnet build -p:AnalysisMode=All -p:ErrorLog=roslyn.sarif
name: sell-tea
app: [dotnet, bin/Shop.dll]
ready: { stdout: Shop }
steps:
  - { action: send, line: tea, expect: sold }
