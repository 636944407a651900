format: jb-book
root: book/introduction
parts:
  - caption: Chapter 1. Generative models
    chapters:
      - file: book/chapter1
      - file: notebooks/ch1_likelihood
      - file: notebooks/ch1_vae
      - file: notebooks/ch1_flows
      - file: notebooks/ch1_gan
      - file: notebooks/ch1_divergences
      - file: notebooks/ch1_conditioning
      - file: notebooks/ch1_transfer
      - file: notebooks/ch1_architectures
      - file: notebooks/ch1_objectives
      - file: notebooks/ch1_evaluation
  - caption: Chapter 2. Reconstruction
    chapters:
      - file: book/chapter2
      - file: notebooks/ch2_texture
      - file: notebooks/ch2_images
      - file: notebooks/ch2_rivals
      - file: notebooks/ch2_architectures
      - file: notebooks/ch2_subsurface
      - file: notebooks/ch2_facies
      - file: notebooks/ch2_drilling
  - caption: Chapter 3. Polarimetry
    chapters:
      - file: book/chapter3
      - file: notebooks/ch3_polarimetry
      - file: notebooks/ch3_cyclegan
      - file: notebooks/ch3_constraints
      - file: notebooks/ch3_translate
      - file: notebooks/ch3_detection
  - caption: Chapter 4. Conclusion
    chapters:
      - file: book/conclusion
      - file: book/concordance
  - caption: Chapter 5. Vision as Bayesian inference
    chapters:
      - file: book/chapter5
      - file: notebooks/ch5_bayes
      - file: notebooks/ch5_compositional
      - file: notebooks/ch5_occlusion
      - file: notebooks/ch5_detection
      - file: notebooks/ch5_attacks
      - file: notebooks/ch5_keypoints
      - file: notebooks/ch5_parts
  - caption: Manual
    chapters:
      - file: book/manual
      - file: book/wells
      - file: book/frames
      - file: book/recognition
      - file: book/scaling
      - file: book/teaching
      - file: notebooks/benchmarks
      - file: book/measurements
      - file: book/api
      - file: book/contributing
  - caption: Appendices
    chapters:
      - file: book/glossary
      - file: book/details
      - file: book/proof
      - file: book/errata
      - file: book/departures
      - file: book/bibliography
