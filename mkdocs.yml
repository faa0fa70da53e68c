site_name: Continuation Lab
site_description: Run an experiment, learn why it went that way and whether the result is real, and continue from there.
strict: true
use_directory_urls: false
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false # so that the site loads nothing from elsewhere
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to the light theme}

plugins: [search]
markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true}

nav:
  - Start:
      - index.md
      - install.md
      - Tutorials:
          - tutorials/training-log.md
          - tutorials/evaluate.md
          - tutorials/agent.md
      - Coming from:
          - promptfoo: from/promptfoo.md
          - Inspect: from/inspect.md
          - lm-eval: from/lm-eval.md
          - Weights & Biases: from/wandb.md
          - autoresearch: from/autoresearch.md
  - Training:
      - Understand a run:
          - training.md
          - logs.md
          - printed-output.md
          - diagnosis.md
          - sweeps.md
      - Run and improve it:
          - jobs.md
          - cluster.md
          - continue.md
          - referee.md
          - research.md
          - agent.md
  - Evaluation:
      - Evaluate:
          - compare.md
          - applications.md
          - models.md
          - presets.md
          - importing.md
          - suites.md
          - tool-agents.md
      - Score:
          - verifiers.md
          - metrics.md
          - judges.md
      - Understand and improve:
          - analyze.md
          - patterns.md
          - ci.md
          - generate.md
          - evolve.md
          - deploy.md
  - The lab:
      - workbench.md
      - surfaces.md
      - lab.md
      - security.md
      - platforms.md
  - Statistics: statistics.md
  - Reference:
      - glossary.md
      - cli.md
      - reference/experiment-yaml.md
      - reference/eval-yaml.md
      - reference/verifiers.md
      - reference/findings.md
      - reference/python.md
      - reference/http.md
      - benchmarks.md
      - architecture.md
