site_name: napari-holo3d
theme: readthedocs
validation:
  omitted_files: warn
  anchors: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
nav:
  - Tutorial: index.md
  - how-it-works.md
  - A growth experiment: growth-experiment.md
  - limits.md
  - troubleshooting.md
  - How to:
      - instruments.md
      - viewer.md
      - labelling.md
      - groups.md
      - classifiers.md
      - counting.md
      - samples.md
      - long-runs.md
  - Methods and results:
      - focus-and-detection.md
      - geometries.md
      - 3d-cnn-paper.md
      - phase-only-paper.md
      - simulation.md
      - speed.md
  - Reference:
      - command-line.md
      - python.md
      - api.md
      - api-workflows.md
      - file-formats.md
      - exchange.md
      - projects.md
      - architecture.md
