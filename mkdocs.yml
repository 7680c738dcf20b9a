site_name: syntax-absc
site_description: Aspect-based sentiment analysis with Hugging Face models
# With links to .html files, the built site can be read from a folder, without a server.
use_directory_urls: false

nav:
  - Home: index.md
  - Tutorials:
      - tutorials/analyst.md
      - tutorials/engineer.md
      - tutorials/researcher.md
  - Guides:
      - Analysing reviews:
          - analyze.md
          - general.md
          - bulk.md
          - themes.md
          - report.md
          - report-page.md
          - corrections.md
      - Training and research:
          - training.md
          - evaluating.md
          - studies.md
          - extending.md
          - explain.md
      - Deploying:
          - python.md
          - moving.md
          - hub.md
          - distilling.md
          - serving.md
  - Reference:
      - commands.md
      - api.md
      - data.md
      - preprocessing.md
      - Models:
          - sir-absc.md
          - textgt.md
          - one-pass.md
      - labelling.md
      - Corpus: repository/corpus/README.md
      - glossary.md
      - Changelog: repository/CHANGELOG.md
      - development.md
  - Results:
      - results.md
      - reproducing.md
      - speed.md
      - Full tables: repository/benchmarks/README.md

# site_hooks.py adds the files outside docs/ that the pages link to, under repository/.
hooks: [docs/site_hooks.py]
exclude_docs: |
  /site_hooks.py
  __pycache__/
not_in_nav: /repository/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  # The theme's default fonts come from another host.
  font: false
  features: [navigation.tabs, navigation.sections, navigation.footer, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # GitHub's anchors, so that a link to a heading works in the repository too.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          # The source is read and never imported, so the build does not load torch.
          paths: [., typings]
          options:
            allow_inspection: false
            preload_modules: [absc_preprocessing]
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
