# `make docs` builds the site. tools/manual/site.py adds the README and the generated reference.
site_name: gramlet
site_description: Fast, small text models
site_dir: build/site
strict: true
use_directory_urls: false # So that its links also work from the disk.
hooks: [tools/manual/site.py]

theme:
  name: material
  font: false # The theme would fetch its fonts from Google.
  features: [navigation.footer, navigation.indexes, navigation.sections, toc.follow]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: indigo }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: indigo }

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

not_in_nav: | # The page of benchmarks leads to these.
  /results.md
  /papers.md

nav:
  - Start:
      - Overview: index.md
      - Tutorial: tutorial.md
      - choosing.md
  - Guides:
      - guides/labelling.md
      - guides/filtering.md
      - guides/searching.md
      - guides/vectors.md
      - guides/decoding.md
      - guides/comparing.md
      - guides/notebooks.md
      - guides/deploying.md
      - guides/switching.md
  - Reference:
      - reference/README.md
      - reference/commands.md
      - reference/python.md
      - reference/server.md
      - reference/input.md
      - reference/files.md
      - reference/remote.md
      - reference/classifiers.md
      - reference/annotate.md
      - reference/search.md
      - reference/vectors.md
      - reference/language-models.md
      - reference/evaluation.md
      - reference/methods.md
      - reference/fasttext.md
      - reference/gensim.md
      - reference/kenlm.md
  - Measurements:
      - benchmarks.md
  - The project:
      - architecture.md
      - building.md
      - changelog.md
