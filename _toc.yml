format: jb-book
root: book/introduction
parts:
  - caption: Chapter 2. Reconstruction
    chapters:
      - file: notebooks/ch2_texture
      - file: notebooks/ch2_subsurface
      - file: notebooks/ch2_facies
      - file: book/wells
  - caption: Reference
    chapters:
      - file: book/manual
      - file: book/measurements
      - file: book/departures
      - file: book/api
      - file: book/bibliography
