- id: derot-lint
  name: derot lint
  description: Checks handoff, state and progress notes against the project and git. Needs derot on the PATH.
  entry: derot lint
  language: system
  files: (?i)(^|/)(handoff|state|progress)\.md$
  require_serial: true
