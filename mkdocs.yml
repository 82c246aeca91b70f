site_name: dominoes-rl
use_directory_urls: false  # so that site/index.html opens without a server
hooks: [docs/hooks.py]
exclude_docs: hooks.py
extra_css: [site.css]
extra:
  polyfills: [iframe-worker.js]  # under any other name, the offline plugin adds one from the web

theme:
  name: material
  font: false  # the site loads nothing from other hosts
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme)"
      toggle: {icon: material/brightness-auto, name: Switch to the light theme}
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/brightness-7, name: Switch to the dark theme}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/brightness-4, name: Follow the system's theme}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search:
      separator: '[\s\-.,:;=/()\[\]"`]+'  # with the dot, each part of an API name is a word
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            extensions: ["docs/hooks.py:PlainSignatures"]
            preload_modules: [dominoes_env]
            docstring_section_style: list
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            allow_inspection: false
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            heading_level: 3
            show_root_heading: true
            show_object_full_path: true  # so that search knows the class of a member
            show_if_no_docstring: true
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_source: false
            separate_signature: true
            show_signature_annotations: true
            signature_crossrefs: true
            line_length: 88

nav:
  - Home: index.md
  - tutorial.md
  - glossary.md
  - How to:
      - play.md
      - training.md
      - gpu.md
      - networks.md
      - algorithms.md
      - integrations.md
      - datasets.md
      - arena.md
      - experiments.md
      - exploitability.md
      - solving.md
      - openspiel.md
      - programs.md
  - Reference:
      - reference/rules.md
      - The games:
          - reference/games/draw.md
          - reference/games/express.md
          - reference/games/fives.md
          - reference/games/latin.md
          - reference/games/cuban.md
          - reference/games/british.md
          - reference/games/dominican.md
      - reference/game.md
      - reference/environments.md
      - reference/observation.md
      - reference/openspiel.md
      - reference/agents.md
      - reference/training.md
      - reference/encoder.md
      - reference/arena.md
      - reference/exploitability.md
      - reference/display.md
      - reference/formats.md
  - API:
      - What is public: reference/api/README.md
      - reference/api/game.md
      - reference/api/environments.md
      - reference/api/agents.md
      - reference/api/arena.md
      - reference/api/learning.md
      - reference/api/exploitability.md
      - reference/api/openspiel.md
  - Results:
      - results/strength.md
      - results/exploitability.md
      - results/training.md
      - results/speed.md
      - results/checks.md
  - The project:
      - architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
