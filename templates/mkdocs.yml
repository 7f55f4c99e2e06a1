# The settings that every site starts from. Its name, folders and navigation are added as it is rendered.
# No hooks and no plugin but search, so that Zensical can build the same file.
use_directory_urls: false
theme:
  name: material
  variant: classic # for Zensical
  font: false
  favicon: assets/icon.svg
  icon: { search: lp/search, previous: lp/back, close: lp/clear }
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: { icon: lp/dark, name: Switch to the dark theme }
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: { icon: lp/light, name: Switch to the light theme }
plugins:
  - search:
      # For a builder or theme that does not use our search worker. Error messages hold their words within quotes, brackets and paths.
      separator: '[\s\-_,:;=()\[\]"''`/\\]+|\.(?!\d)|&(?:[lg]t|amp|quot|#x27);'
markdown_extensions:
  - attr_list
  - footnotes
  - pymdownx.highlight:
      use_pygments: false
  - pymdownx.superfences
  - toc:
      marker: ""
extra_css:
  - assets/ledgerpress.css
extra_javascript:
  - assets/copy.js
  - assets/tables.js
extra: {}
exclude_docs: |
  *.map
  /assets/javascripts/lunr/
validation:
  omitted_files: ignore
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
