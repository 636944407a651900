format: jb-book
root: book/introduction
parts:
  - caption: Chapter 1. Generative models
    chapters:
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
      - file: notebooks/ch2_texture
      - file: notebooks/ch2_images
      - file: notebooks/ch2_rivals
      - file: notebooks/ch2_architectures
      - file: notebooks/ch2_subsurface
      - file: notebooks/ch2_facies
      - file: book/wells
  - caption: Chapter 3. Polarimetry
    chapters:
      - file: notebooks/ch3_polarimetry
      - file: notebooks/ch3_cyclegan
      - file: notebooks/ch3_constraints
      - file: notebooks/ch3_translate
      - file: notebooks/ch3_detection
      - file: book/frames
  - caption: Chapter 5. Vision as Bayesian inference
    chapters:
      - file: notebooks/ch5_bayes
      - file: notebooks/ch5_compositional
      - file: notebooks/ch5_occlusion
      - file: notebooks/ch5_detection
      - file: notebooks/ch5_attacks
      - file: notebooks/ch5_keypoints
      - file: notebooks/ch5_parts
      - file: book/recognition
  - caption: Reference
    chapters:
      - file: book/manual
      - file: book/teaching
      - file: book/measurements
      - file: book/departures
      - file: book/glossary
      - file: book/api
      - file: book/bibliography
